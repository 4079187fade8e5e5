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

if(TARGET _core)
  add_dependencies(_core tenon_bridge)
endif()
