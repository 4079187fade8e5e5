if(NOT TARGET GTest::gtest_main)
  find_package(GTest REQUIRED)
endif()

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tenon_test_support OBJECT ${sources})
target_include_directories(tenon_test_support PUBLIC .)
target_link_libraries(tenon_test_support PUBLIC tenon_settings GTest::gtest_main)
# Compiling tests takes longer than running them.
target_compile_options(tenon_test_support PUBLIC -O0)
tenon_precompile(tenon_test_support tests <gtest/gtest.h>)

# One program per folder, linked with the layers that it needs.
function(tenon_test folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(REMOVE_ITEM sources ${cpu_cases})
  if(sources)
    add_executable(${folder}_test ${sources})
    list(TRANSFORM ARGN PREPEND tenon_)
    target_link_libraries(${folder}_test PRIVATE tenon_test_support tenon_base tenon_expr tenon_graph tenon_layout ${ARGN})
    tenon_precompile(${folder}_test tests)
    add_test(NAME ${folder} COMMAND ${folder}_test)
  endif()
endfunction()

tenon_test(core)

# The CPU's cases also run on the GPU, but for those of its own math functions.
file(GLOB cpu_cases CONFIGURE_DEPENDS cpu/*.cpp)
list(FILTER cpu_cases EXCLUDE REGEX math_test)
add_library(tenon_cpu_cases OBJECT ${cpu_cases})
target_link_libraries(tenon_cpu_cases PUBLIC tenon_test_support)
tenon_precompile(tenon_cpu_cases tests)
tenon_test(cpu cpu cpu_cases)
tenon_test(cuda cpu cpu_cases plugin cuda)
find_path(CUDA_HEADERS nvrtc.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_HEADERS)
  set_source_files_properties(cuda/declarations_test.cpp PROPERTIES
                              COMPILE_OPTIONS -idirafter${CUDA_HEADERS})
endif()
set_tests_properties(cuda PROPERTIES ENVIRONMENT TENON_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
tenon_test(standalone plugin cpu standalone)
target_sources(standalone_test PRIVATE cpu/harness.cpp)

# A program that has only the runtime library, and engine files that earlier releases saved.
add_executable(runtime_test runtime/runtime_test.cpp)
target_link_libraries(runtime_test PRIVATE Tenon::runtime)
file(GLOB saved_engines CONFIGURE_DEPENDS runtime/*.tenon)
add_test(NAME runtime COMMAND runtime_test any ${saved_engines})

if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME runtime_size COMMAND sh -c [[
    "$0" -o runtime.stripped "$1" && size=$(wc -c < runtime.stripped) && echo "$size bytes" &&
    test "$size" -lt 8000000]] ${CMAKE_STRIP} $<TARGET_FILE:tenon_runtime>)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(emulator)
endif()

add_library(choose_extended MODULE EXCLUDE_FROM_ALL arm/choose_extended.cpp)
target_link_libraries(choose_extended PRIVATE tenon_settings)

if(NOT TENON_IMPORTER)
  return()
endif()

tenon_test(passes passes)
tenon_test(engine plugin ops passes pipeline onnx mlir cpu cuda tensorrt engine precision)
target_sources(engine_test PRIVATE ${PROJECT_SOURCE_DIR}/src/libraries/full.cpp)

# For the tests in Python.
tenon_add_plugin(test_ops plugins/test_ops.cpp HOSTS ${TENON_HOSTS}
  RENAME test::Versioned=test.old::Plus@2 Softsign=test::Seven ATTRIBUTES gain amount fault)

add_subdirectory(fuzz)
file(GLOB saved_engines CONFIGURE_DEPENDS runtime/with_plugin/*.tenon)
add_test(NAME runtime_plugin COMMAND runtime_test any $<TARGET_FILE:test_ops> ${saved_engines})

add_subdirectory(hosts)
