find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT nanobind_ROOT)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(Python_INCLUDE_DIRS MATCHES "^/usr/include/")
  # Debian's pyconfig.h includes one from there, where a compiler with its own sysroot never looks.
  add_compile_options(-idirafter/usr/include)
endif()
find_package(nanobind CONFIG REQUIRED)
find_package(dlpack CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _core)
target_link_libraries(tenon_python PRIVATE Tenon::tenon dlpack::dlpack)
target_compile_options(tenon_python PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_compile_definitions(tenon_python PRIVATE TENON_VERSION="${PROJECT_VERSION}")

# Makes the package in the source tree importable, from whichever build folder was built last.
add_custom_target(_core ALL
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:tenon_python>
          ${CMAKE_CURRENT_SOURCE_DIR}/tenon/$<TARGET_FILE_NAME:tenon_python>
  DEPENDS tenon_python
  COMMENT "Linking the extension into python/tenon")
