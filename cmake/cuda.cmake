# The GPU's kernels are compiled at run time, so the library carries their sources.

set(kernel_folder ${PROJECT_SOURCE_DIR}/src/cuda/kernels)
file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS ${kernel_folder}/*.cuh ${kernel_folder}/*.h)
add_custom_command(
  OUTPUT ${generated}/kernel_headers.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${kernel_folder} "-DHEADERS=${kernel_headers}"
          -DOUTPUT=${generated}/kernel_headers.cpp -P ${CMAKE_CURRENT_LIST_DIR}/embed_headers.cmake
  DEPENDS ${kernel_headers} ${CMAKE_CURRENT_LIST_DIR}/embed_headers.cmake
  COMMENT "Embedding the GPU's kernels"
  VERBATIM)

target_sources(tenon_cuda PRIVATE ${generated}/kernel_headers.cpp)
target_compile_options(tenon_cuda PRIVATE -idirafter${XXHASH_INCLUDE_DIR})
target_link_libraries(tenon_cuda PUBLIC ${CMAKE_DL_LIBS})
