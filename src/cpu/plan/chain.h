#pragma once

#include <span>

#include "cpu/plan/machine.h"
#include "cpu/plan/stages/stage.h"

namespace tenon::cpu {

/// The images that one task takes.
inline int64_t joined_images(std::span<const StagePointer> stages) {
  return stages.size() == 1 ? stages[0]->joined_images : 1;
}

/// The stage whose blocks cut a chain by channels: the last one that mixes them. The stages after
/// it compute the same channels, and those before it all.
inline size_t cutting_stage(std::span<const StagePointer> stages) {
  size_t index = stages.size() - 1;
  while (index > 0 && stages[index]->mixing == Stage::Mixing::none) --index;
  return index;
}

/// Stages that run as one step. Each task takes some rows and channels of the last stage's output,
/// and pulls them through all stages band by band, so that what lies between stays in rings in its
/// own cache. What two tasks need is computed by both.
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
