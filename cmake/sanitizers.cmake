# A build for `make test-sanitized` and `make fuzz`, with Clang. It is included before the targets.

add_compile_options(-fsanitize=${TENON_SANITIZERS} -fno-sanitize-recover=all
                    -fno-omit-frame-pointer -gline-tables-only)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${TENON_SANITIZERS})
# These checks need every class and function of a process to come from one compiler.
add_compile_options(-fno-sanitize=vptr,function)
# NDEBUG has to be as it was for protobuf's library.
set(CMAKE_CXX_FLAGS_SANITIZED "-O1 -DNDEBUG")

# Tests spend little time outside the kernels, so others are optimised only for the fuzzers' sake.
set(optimised_layers cpu standalone)
if(TENON_SANITIZERS MATCHES address)
  list(APPEND optimised_layers base expr graph ops passes onnx layout engine)
  # The fuzzers' own mutators know the formats, so tracing comparisons would not repay its cost.
  set(coverage -fsanitize-coverage=inline-8bit-counters,pc-table)
endif()

function(tenon_sanitize_layer layer)
  if(layer STREQUAL onnx AND TENON_SANITIZERS MATCHES thread)
    # Under TSan, protobuf's headers give each message a member that its library's messages lack.
    target_compile_options(tenon_onnx PRIVATE -O0 -fno-sanitize=thread)
  elseif(layer IN_LIST optimised_layers)
    target_compile_options(tenon_${layer} PRIVATE ${coverage})
    tenon_precompile(tenon_${layer} layers)
  else()
    target_compile_options(tenon_${layer} PRIVATE -O0)
    tenon_precompile(tenon_${layer} unoptimised)
  endif()
endfunction()
