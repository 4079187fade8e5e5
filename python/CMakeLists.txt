find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
find_package(dlpack CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _core)
target_link_libraries(tenon_python PRIVATE Tenon::tenon dlpack::dlpack)
target_compile_options(tenon_python PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_compile_definitions(tenon_python PRIVATE TENON_VERSION="${PROJECT_VERSION}")

if(SKBUILD)
  # The library lies beside the module, and finds its own libraries where it was built.
  set_target_properties(tenon_python PROPERTIES INSTALL_RPATH "$ORIGIN")
  set_target_properties(tenon PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tenon tenon_python LIBRARY DESTINATION tenon COMPONENT python)
  # What plugins are built with.
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION tenon COMPONENT python)
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/TenonPluginConfig.cmake
          DESTINATION tenon/cmake COMPONENT python)
else()
  # Makes the package in the source tree importable, from whichever build folder was built last.
  add_custom_target(_core ALL
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:tenon_python>
            ${CMAKE_CURRENT_SOURCE_DIR}/tenon/$<TARGET_FILE_NAME:tenon_python>
    DEPENDS tenon_python
    COMMENT "Linking the extension into python/tenon")
endif()
