# The optional component that reads MLIR. It is a library of its own, which Tenon opens when it
# meets such a file, so nothing else depends on LLVM. MLIR_ROOT may name MLIR's prefix.

find_path(MLIR_INCLUDE_DIR mlir-c/IR.h HINTS ${MLIR_ROOT}/include REQUIRED)
cmake_path(GET MLIR_INCLUDE_DIR PARENT_PATH mlir_prefix)
foreach(name MLIRCAPIIR LLVM)
  find_library(${name}_LIBRARY ${name} HINTS ${mlir_prefix}/lib REQUIRED)
endforeach()
# Some packages of the shared library have no name without a version.
file(GLOB mlir_libraries ${mlir_prefix}/lib/libMLIR.so*)
if(NOT mlir_libraries)
  message(FATAL_ERROR "TENON_MLIR needs MLIR's shared library, libMLIR.so, in ${mlir_prefix}/lib")
endif()
list(GET mlir_libraries 0 MLIR_LIBRARY)

add_library(tenon_mlir_parser MODULE src/libraries/mlir_parser.cpp)
target_include_directories(tenon_mlir_parser PRIVATE src)
# Searched last, since the prefix may hold other releases of Tenon's own dependencies.
target_compile_options(tenon_mlir_parser PRIVATE
  -idirafter${MLIR_INCLUDE_DIR} -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(tenon_mlir_parser PRIVATE ${MLIRCAPIIR_LIBRARY} ${MLIR_LIBRARY} ${LLVM_LIBRARY})
target_link_options(tenon_mlir_parser PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
add_dependencies(tenon tenon_mlir_parser)
