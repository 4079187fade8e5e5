#pragma once

#include <functional>

#include "cpu/plan/panels.h"
#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {

/// Memory for a pack. Every run reads all of a model's packs, which on small pages would take more
/// entries than the TLB has, so neighbours share huge ones.
Tensor allocate_pack(DType dtype, int64_t count);

/// A pack of `rows` rows in each panel. Threads share the calls to `fill`, which gets a panel and
/// its memory.
Tensor pack_panels(DType dtype, const std::vector<Panel>& panels, int64_t rows, int threads,
                   const std::function<void(const Panel&, std::byte*)>& fill);

/// Writes one panel's weights as the dot kernel reads them: tap by tap, each with the window's
/// channels, which are padded to a multiple of four bytes.
void pack_weights(const Filter& filter, const Panel& panel, const Extent& window, std::byte* out);

/// The bias, or zeros, laid out like the panels.
Tensor pack_bias(const Filter& filter, const std::vector<Panel>& panels);

}  // namespace tenon::cpu
