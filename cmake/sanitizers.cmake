# A build for `make test-sanitized` and `make fuzz`, with Clang. It is included before the targets.

add_compile_options(-fsanitize=${TENON_SANITIZERS} -fno-sanitize-recover=all
                    -fno-omit-frame-pointer -gline-tables-only)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${TENON_SANITIZERS})
# These checks need every class and function of a process to come from one compiler.
add_compile_options(-fno-sanitize=vptr,function)
# NDEBUG has to be as it was for protobuf's library.
set(CMAKE_CXX_FLAGS_SANITIZED "-O1 -DNDEBUG")

function(tenon_sanitize_layer layer)
  if(layer MATCHES "^(cuda|tensorrt|mlir|pipeline|plugin|precision)$")
    # Little time is spent in these, and no fuzzer aims at them.
    target_compile_options(tenon_${layer} PRIVATE -O0)
    tenon_precompile(tenon_${layer} unoptimised)
  else()
    # The fuzzers' own mutators know the formats, so tracing comparisons would not repay its cost.
    target_compile_options(tenon_${layer} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
    tenon_precompile(tenon_${layer} layers)
  endif()
endfunction()
