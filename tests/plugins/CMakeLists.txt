# The tests' and the examples' plugins with their GPU kernels, for `make test-gpu`. This is a project
# of its own, so that the main build needs no CUDA compiler.
cmake_minimum_required(VERSION 4.4)
project(GpuPlugins LANGUAGES CXX)

include(../../cmake/TenonPluginConfig.cmake)
if(CMAKE_CUDA_COMPILER)
  file(GLOB examples ../../examples/plugins/*.cpp)
  tenon_add_plugin(example_ops_gpu ${examples})
  tenon_add_plugin(test_ops_gpu test_ops.cpp)
endif()
