#pragma once

#include <span>

#include "cpu/plan/machine.h"
#include "cpu/plan/stages/stage.h"

namespace tenon::cpu {

/// The images that one task takes.
inline int64_t joined_images(std::span<const StagePointer> stages) {
  return stages.size() == 1 ? stages[0]->joined_images : 1;
}

/// Stages that run as one step. Each task takes some rows of the last stage's output, and pulls
/// them through all stages band by band, so that what lies between stays in rings in its own cache.
/// Rows that two tasks need are computed by both. Only a single stage is also cut by channels.
struct Chain {
  std::vector<StagePointer> stages;
  int64_t batch = 1;
  int64_t row_parts = 1;
  int64_t channel_parts = 1;

  int64_t tasks() const {
    return divide_up(batch, joined_images(stages)) * row_parts * channel_parts;
  }
  Region region(int64_t task) const;
};

inline constexpr size_t kLongestChain = 8;

/// The rows in the ring between two stages.
int64_t ring_rows(const Stage& producer, const Stage& consumer);

/// Cuts consecutive stages into the chains, and those into the tasks, that a cost model finds
/// fastest.
std::vector<Chain> form_chains(std::span<const StagePointer> stages, int64_t batch,
                               const Machine& machine);

/// Both views are [batch, height, width, channels]. The step takes the stages' origins.
Step chain_step(Chain chain, View in, View out);

}  // namespace tenon::cpu
