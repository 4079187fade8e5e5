#pragma once

#include <string>
#include <string_view>

namespace emulator {

/// Makes C++ of preprocessed CUDA. Inline assembly becomes a call of the PTX interpreter,
/// `__shared__` variables become references to the block's memory, and each `__global__` function
/// gets a `Kernel`. Lines keep their numbers. Throws `std::runtime_error` if brackets do not match.
std::string rewrite(std::string_view source);

}  // namespace emulator
