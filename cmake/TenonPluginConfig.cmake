# find_package(TenonPlugin) gives
#
#   tenon_add_plugin(<name> <source>...
#                    [HOSTS onnxruntime|tensorrt|mnn...]
#                    [RENAME <old>=<new>...]
#                    [ATTRIBUTES <attribute>...])
#
# which builds lib<name>.so from operators' sources. A plugin needs only Tenon's headers, which lie
# in ../include both in a checkout and in the installed package.
#
# HOSTS also builds lib<name>_<host>.so, which those runtimes load. RENAME gives operators other
# names there, each written as domain::Name@version. ATTRIBUTES lists those that TensorRT is to pass
# on from a model that `tenon export` did not write.

include("${CMAKE_CURRENT_LIST_DIR}/TenonHosts.cmake")

option(TENON_PLUGIN_CUDA "Compile plugins for the GPU too, if there is a CUDA compiler" ON)

if(TENON_PLUGIN_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
    endif()
    enable_language(CUDA)
  endif()
endif()

function(tenon_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "HOSTS;RENAME;ATTRIBUTES")
  if(NOT given_HOSTS)
    add_library(${name} MODULE ${given_UNPARSED_ARGUMENTS})
    _tenon_compile_operators(${name} ${given_UNPARSED_ARGUMENTS})
    return()
  endif()

  set(operators ${name}_operators)
  add_library(${operators} OBJECT ${given_UNPARSED_ARGUMENTS})
  _tenon_compile_operators(${operators} ${given_UNPARSED_ARGUMENTS})
  add_library(${name} MODULE)
  target_link_libraries(${name} PRIVATE ${operators})
  set_target_properties(${name} PROPERTIES CUDA_RUNTIME_LIBRARY Static)
  foreach(host IN LISTS given_HOSTS)
    _tenon_add_host_library(${name} ${operators} ${host} "${given_RENAME}" "${given_ATTRIBUTES}")
  endforeach()
endfunction()

function(_tenon_compile_operators name)
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../include")
  _tenon_hide_symbols(${name})

  # Portable kernels rely on the compiler to vectorise them. None of these flags changes a result.
  set(fast -O3 -fno-math-errno -fno-trapping-math)
  target_compile_options(${name} PRIVATE
    "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<CONFIG:Debug>>>:${fast}>")

  if(TENON_PLUGIN_CUDA AND CMAKE_CUDA_COMPILER)
    set(sources ${ARGN})
    list(FILTER sources INCLUDE REGEX "\\.(cc|cpp|cxx)$")
    set_source_files_properties(${sources} PROPERTIES LANGUAGE CUDA)
    list(TRANSFORM fast PREPEND -Xcompiler=)
    target_compile_features(${name} PRIVATE cuda_std_20)
    target_compile_options(${name} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>"
      "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<NOT:$<CONFIG:Debug>>>:${fast}>")
    # With the static runtime, the plugin also loads on a machine that has no CUDA.
    set_target_properties(${name} PROPERTIES CUDA_RUNTIME_LIBRARY Static)
  else()
    target_compile_features(${name} PRIVATE cxx_std_20)
  endif()
endfunction()
