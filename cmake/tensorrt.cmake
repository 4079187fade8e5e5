# The optional component behind device "tensorrt". It is built if TensorRT's headers are found, and
# links none of TensorRT's libraries.

include(${CMAKE_CURRENT_LIST_DIR}/TenonHosts.cmake)
tenon_find_host(tensorrt found)
if(NOT found OR NOT EXISTS ${TENON_TENSORRT_INCLUDE}/NvOnnxParser.h)
  message(STATUS "Device 'tensorrt' is left out; TENSORRT_ROOT may name TensorRT with its parser")
  return()
endif()

tenon_add_bridge(tensorrt)
file(GLOB sources CONFIGURE_DEPENDS src/libraries/tensorrt/*.cpp)
add_library(tenon_tensorrt_component MODULE ${sources})
target_link_libraries(tenon_tensorrt_component PRIVATE tenon_settings tenon_tensorrt_bridge ${CMAKE_DL_LIBS})
# TensorRT keeps a pointer to the logger, and a plugin library may hold another copy of the bridge.
target_link_options(tenon_tensorrt_component PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
set_target_properties(tenon_tensorrt_component PROPERTIES OUTPUT_NAME tenon_tensorrt)
if(TARGET _core)
  add_dependencies(_core tenon_tensorrt_component)
endif()
