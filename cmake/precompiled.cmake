# Precompiled headers, for the builds that CI adds to the main one. That one does without them, so
# it finds a missing #include.

# Targets of one group share a compiled header, so their flags must agree. The first compiles it.
function(tenon_precompile target group)
  if(NOT TENON_PRECOMPILE)
    return()
  endif()
  get_property(first GLOBAL PROPERTY tenon_precompiled_${group})
  if(first)
    target_precompile_headers(${target} REUSE_FROM ${first})
  else()
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h ${ARGN})
    set_property(GLOBAL PROPERTY tenon_precompiled_${group} ${target})
  endif()
  # A program's sources would get -fPIE.
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()
