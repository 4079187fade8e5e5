# What the engine layer needs to read and write engine files. FlatBuffers and xxHash are used as
# headers only, so they add nothing to what a deployment has to ship.

find_program(FLATC flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
set(schema ${PROJECT_SOURCE_DIR}/src/engine/file/schema.fbs)
add_custom_command(
  OUTPUT ${generated}/schema_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums --no-emit-min-max-enum-values --require-explicit-ids
          -o ${generated} ${schema}
  DEPENDS ${schema})

# Packs are valid for the code that made them. Both libraries of a build have the same id.
file(GLOB_RECURSE packing_sources CONFIGURE_DEPENDS src/cpu/*.cpp src/cpu/*.h src/cuda/*)
add_custom_command(
  OUTPUT ${generated}/build_id.h
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${packing_sources}" -DRELEASE=${PROJECT_VERSION}
          "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
          -DOUTPUT=${generated}/build_id.h -P ${CMAKE_CURRENT_LIST_DIR}/build_id.cmake
  DEPENDS ${packing_sources} ${CMAKE_CURRENT_LIST_DIR}/build_id.cmake
  COMMENT "Identifying the build"
  VERBATIM)

target_sources(tenon_engine PRIVATE ${generated}/schema_generated.h ${generated}/build_id.h)
target_include_directories(tenon_engine SYSTEM PUBLIC ${generated})
# Searched last, since a cross-build takes these from a folder that has the host's libraries too.
target_compile_options(tenon_engine PUBLIC
  -idirafter${FLATBUFFERS_INCLUDE_DIR} -idirafter${XXHASH_INCLUDE_DIR})
