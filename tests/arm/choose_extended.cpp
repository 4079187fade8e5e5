// Preloaded under an emulator that has every extension, to make Highway use the kernels for them.
// conda-forge's Arm build of Highway 1.3 does not detect bf16, and so would never choose those.

#include <hwy/targets.h>

namespace {

[[gnu::constructor]] void choose_extended() {
  hwy::SetSupportedTargetsForTest(HWY_NEON_BF16);
}

}  // namespace
