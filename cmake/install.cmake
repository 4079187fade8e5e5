# What `cmake --install` gives: by default the C++ package, and with `--component wheel` the
# compiled part of the Python package, which package/wheel.py completes.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

function(tenon_existing_targets result)
  set(found "")
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      list(APPEND found ${target})
    endif()
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# What plugins are built with. The files find one another by this layout, which is a checkout's.
function(tenon_install_plugin_kit folder)
  install(DIRECTORY include hosts DESTINATION ${folder} ${ARGN} PATTERN CMakeLists.txt EXCLUDE)
  install(FILES cmake/TenonPluginConfig.cmake cmake/TenonHosts.cmake
          DESTINATION ${folder}/cmake ${ARGN})
  install(TARGETS tenon_bridge LIBRARY DESTINATION ${folder} ${ARGN})
endfunction()

tenon_existing_targets(libraries tenon tenon_runtime)
# Tenon opens these from its own folder.
tenon_existing_targets(components tenon_mlir_parser tenon_tensorrt_component)
tenon_existing_targets(others tenon_bridge tenon_python)
set_target_properties(${libraries} ${components} ${others} PROPERTIES
  INSTALL_RPATH "$ORIGIN;$ORIGIN/TenonPlugin" INSTALL_RPATH_USE_LINK_PATH ON)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tenon)
set_target_properties(tenon_runtime PROPERTIES EXPORT_NAME runtime)
install(TARGETS ${libraries} EXPORT Tenon INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ${components} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT Tenon NAMESPACE Tenon:: FILE TenonConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/TenonConfigVersion.cmake DESTINATION ${package_folder})
if(TARGET tenon_bridge)
  tenon_install_plugin_kit(${CMAKE_INSTALL_LIBDIR}/TenonPlugin)
endif()

if(TARGET tenon_python)
  set(wheel COMPONENT wheel EXCLUDE_FROM_ALL)
  install(TARGETS tenon tenon_python ${components} LIBRARY DESTINATION tenon ${wheel})
  tenon_install_plugin_kit(tenon ${wheel})
  add_custom_target(wheel_contents DEPENDS tenon_python tenon_bridge ${components})
endif()
