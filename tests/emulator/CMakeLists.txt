# Stand-ins for libcuda and libnvrtc that run kernels on the host: see README.md.

function(emulator_library target name version)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${target} SHARED EXCLUDE_FROM_ALL ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                                             LIBRARY_OUTPUT_DIRECTORY lib)
  target_include_directories(${target} PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
endfunction()

emulator_library(emulated_driver cuda 1 driver machine ptx)
target_compile_options(emulated_driver PRIVATE -march=x86-64-v3 -fopenmp-simd)

emulator_library(emulated_nvrtc nvrtc 13 compiler)
target_compile_definitions(emulated_nvrtc PRIVATE EMULATOR_COMPILER="${CMAKE_CXX_COMPILER}"
                                                  EMULATOR_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

add_custom_target(emulator DEPENDS emulated_driver emulated_nvrtc)
