# The bridges of tenon_add_plugin(... HOSTS ...). Each is compiled from ../hosts, against headers
# that are found through a variable of CMake's or of the environment:
#
#   onnxruntime  ONNXRUNTIME_ROOT  a release, or a prefix with conda's onnxruntime-cpp
#   tensorrt     TENSORRT_ROOT     an installation, or a checkout; and the CUDA toolkit
#   mnn          MNN_ROOT          a checkout, built in build/ with MNN_WITH_PLUGIN=ON

# Sets `result` to whether the host can be built for. If so, there is a target tenon_<host>_headers.
function(tenon_find_host host result)
  string(TOUPPER ${host}_ROOT variable)
  set(roots ${${variable}} $ENV{${variable}})
  set(libraries "")
  if(host STREQUAL "onnxruntime")
    find_path(TENON_ONNXRUNTIME_INCLUDE onnxruntime_c_api.h HINTS ${roots}
      PATH_SUFFIXES include onnxruntime include/onnxruntime onnxruntime/core/session
                    include/onnxruntime/core/session)
    set(folders ${TENON_ONNXRUNTIME_INCLUDE})
  elseif(host STREQUAL "tensorrt")
    find_path(TENON_TENSORRT_INCLUDE NvInferRuntime.h HINTS ${roots} PATH_SUFFIXES include)
    set(folders ${TENON_TENSORRT_INCLUDE})
    if(TENON_TENSORRT_INCLUDE)
      # TensorRT's headers include the toolkit's.
      find_package(CUDAToolkit QUIET)
      find_path(TENON_CUDA_INCLUDE cuda_runtime_api.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
      list(APPEND folders ${TENON_CUDA_INCLUDE})
    endif()
  elseif(host STREQUAL "mnn")
    # MNN installs neither its plugin headers nor what they include.
    find_path(TENON_MNN_SOURCE source/core/TensorUtils.hpp HINTS ${roots} NO_DEFAULT_PATH)
    find_library(TENON_MNN_LIBRARY MNN HINTS ${roots} PATH_SUFFIXES build lib NO_DEFAULT_PATH)
    set(folders include source schema/current 3rd_party/flatbuffers/include)
    list(TRANSFORM folders PREPEND ${TENON_MNN_SOURCE}/)
    set(libraries ${TENON_MNN_LIBRARY})
  else()
    message(FATAL_ERROR "'${host}' is not a host. The hosts are onnxruntime, tensorrt and mnn.")
  endif()

  if("${folders};${libraries}" MATCHES "-NOTFOUND")
    set(${result} FALSE PARENT_SCOPE)
    return()
  endif()
  set(${result} TRUE PARENT_SCOPE)
  if(NOT TARGET tenon_${host}_headers)
    add_library(tenon_${host}_headers INTERFACE)
    target_include_directories(tenon_${host}_headers SYSTEM INTERFACE ${folders})
    target_link_libraries(tenon_${host}_headers INTERFACE ${libraries})
  endif()
endfunction()

function(_tenon_hide_symbols name)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# Tenon::bridge: beside an installed package, or in the build that a checkout's package uses.
function(_tenon_find_core)
  if(TARGET Tenon::bridge)
    return()
  endif()
  set(folders "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..")
  file(GLOB extensions "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../python/tenon/_core.*.so")
  foreach(extension IN LISTS extensions)
    file(REAL_PATH "${extension}" extension)
    cmake_path(GET extension PARENT_PATH folder)
    list(APPEND folders "${folder}/../hosts")
  endforeach()
  find_library(TENON_BRIDGE_LIBRARY tenon_bridge HINTS ${folders} NO_DEFAULT_PATH REQUIRED)
  add_library(Tenon::bridge SHARED IMPORTED GLOBAL)
  set_target_properties(Tenon::bridge PROPERTIES IMPORTED_LOCATION "${TENON_BRIDGE_LIBRARY}")
endfunction()

# Makes the target tenon_<host>_bridge, once: the bridge without the entry of a plugin library.
function(tenon_add_bridge host)
  set(target tenon_${host}_bridge)
  if(TARGET ${target})
    return()
  endif()
  tenon_find_host(${host} found)
  if(NOT found)
    string(TOUPPER ${host}_ROOT variable)
    set(onnxruntime "a folder with ONNX Runtime's headers")
    set(tensorrt "a folder with TensorRT's headers, and install the CUDA toolkit")
    set(mnn "a checkout of MNN that is built in build/ with MNN_WITH_PLUGIN=ON")
    message(FATAL_ERROR "The host ${host} was not found. Set ${variable} to ${${host}}.")
  endif()
  _tenon_find_core()
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  file(GLOB sources CONFIGURE_DEPENDS "${root}/hosts/${host}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/register\\.cpp$")
  add_library(${target} OBJECT ${sources})
  target_include_directories(${target} PUBLIC "${root}/include" "${root}/hosts")
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PUBLIC tenon_${host}_headers Tenon::bridge)
  _tenon_hide_symbols(${target})
endfunction()

# Builds lib<name>_<host>.so from the operators in the object library `operators`.
function(_tenon_add_host_library name operators host renames attributes)
  foreach(word IN LISTS renames attributes)
    if(NOT word MATCHES "^[A-Za-z0-9_.:@=/+-]+$")
      message(FATAL_ERROR "'${word}' may have only letters, digits and _ . : @ = / + -")
    endif()
  endforeach()
  list(JOIN renames " " renames)
  list(JOIN attributes " " attributes)

  tenon_add_bridge(${host})
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  set(target ${name}_${host})
  add_library(${target} MODULE "${root}/hosts/library.cpp" "${root}/hosts/${host}/register.cpp")
  target_compile_definitions(${target} PRIVATE
    "TENON_RENAMES=\"${renames}\"" "TENON_ATTRIBUTES=\"${attributes}\"")
  target_link_libraries(${target} PRIVATE ${operators} tenon_${host}_bridge)
  # Each library must find its own operators, and hosts keep pointers into it.
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES BUILD_RPATH "$ORIGIN" CUDA_RUNTIME_LIBRARY Static)
  _tenon_hide_symbols(${target})
endfunction()
