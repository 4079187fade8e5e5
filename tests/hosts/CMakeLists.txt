# ONNX Runtime and the real TensorRT are tested from Python.

# A program that opens the plugin libraries of one host.
function(tenon_host_test host)
  file(GLOB sources CONFIGURE_DEPENDS ${host}_*.cpp)
  add_executable(${host}_test ${sources})
  target_link_libraries(${host}_test PRIVATE
    tenon_${host}_headers tenon_test_support tenon_base tenon_expr tenon_graph ${ARGN} ${CMAKE_DL_LIBS})
  # Relative, so that the build folder can be taken to a machine with a GPU.
  target_compile_definitions(${host}_test PRIVATE
    EXAMPLE_OPS="examples/plugins/libexample_ops" TEST_OPS="tests/libtest_ops")
  add_dependencies(${host}_test example_ops example_ops_${host} test_ops_${host})
  add_test(NAME ${host} COMMAND ${host}_test WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

if(mnn IN_LIST TENON_HOSTS)
  tenon_host_test(mnn Tenon::tenon ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
  target_include_directories(mnn_test PRIVATE ${PROJECT_SOURCE_DIR}/examples)
endif()

if(tensorrt IN_LIST TENON_HOSTS)
  find_package(CUDAToolkit REQUIRED)
  tenon_host_test(tensorrt Tenon::bridge CUDA::cudart_static)
  target_include_directories(tensorrt_test PRIVATE ${PROJECT_SOURCE_DIR}/hosts)
endif()
