# Each program holds the whole library. The fuzzers need a sanitised build; elsewhere their sources
# are only listed, so that the linter knows how to compile them.
add_library(tenon_fuzz_support OBJECT EXCLUDE_FROM_ALL
  exercise.cpp ${PROJECT_SOURCE_DIR}/src/libraries/full.cpp)
target_include_directories(tenon_fuzz_support PUBLIC ..)
target_link_libraries(tenon_fuzz_support PUBLIC tenon_onnx tenon_engine)

set(layers ${TENON_LAYERS} fuzz_support)
list(REMOVE_ITEM layers standalone)
list(TRANSFORM layers PREPEND tenon_)

add_executable(save_engines EXCLUDE_FROM_ALL save_engines.cpp)
add_executable(onnx_fuzzer EXCLUDE_FROM_ALL onnx_fuzzer.cpp mutate_model.cpp mutate_values.cpp)
add_executable(engine_fuzzer EXCLUDE_FROM_ALL engine_fuzzer.cpp)
foreach(program save_engines onnx_fuzzer engine_fuzzer)
  target_link_libraries(${program} PRIVATE ${layers})
endforeach()
target_link_options(onnx_fuzzer PRIVATE -fsanitize=fuzzer)
target_link_options(engine_fuzzer PRIVATE -fsanitize=fuzzer)
