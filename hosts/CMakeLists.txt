# The core that all bridges share. The bridges themselves are compiled by tenon_add_plugin, where
# their hosts' headers are.

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
add_library(tenon_hosts OBJECT ${sources})
target_include_directories(tenon_hosts PUBLIC .)
target_link_libraries(tenon_hosts PUBLIC tenon_settings)

add_library(tenon_bridge SHARED)
add_library(Tenon::bridge ALIAS tenon_bridge)
target_link_libraries(tenon_bridge PRIVATE
  tenon_hosts tenon_base tenon_expr tenon_graph tenon_plugin tenon_layout tenon_cuda)
# A process may also hold Tenon itself, of another release.
target_link_options(tenon_bridge PRIVATE LINKER:-Bsymbolic LINKER:--no-undefined)

if(SKBUILD)
  set_target_properties(tenon_bridge PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tenon_bridge LIBRARY DESTINATION tenon COMPONENT python)
  install(DIRECTORY ./ DESTINATION tenon/hosts COMPONENT python PATTERN CMakeLists.txt EXCLUDE)
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/TenonHosts.cmake DESTINATION tenon/cmake COMPONENT python)
elseif(TARGET _core)
  add_dependencies(_core tenon_bridge)
endif()
