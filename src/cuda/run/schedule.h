#pragma once

#include <cstdlib>
#include <string_view>

namespace tenon::cuda {

/// Variations on how steps are ordered, from the letters of TENON_CUDA_SCHEDULE.
struct Schedule {
  bool chain = false;        // c: one line of steps, with no branches
  bool eager = false;        // e: `TurnState::eager`
  bool no_overlap = false;   // n: no programmatic edges
  bool lone_parent = false;  // s: programmatic edges only into steps that have one parent
  bool most_shared = false;  // m: every kernel prefers the largest share of shared memory

  static Schedule chosen() {
    const char* variable = std::getenv("TENON_CUDA_SCHEDULE");
    const std::string_view letters = variable != nullptr ? variable : "";
    const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
    return {has('c'), has('e'), has('n'), has('s'), has('m')};
  }
};

}  // namespace tenon::cuda
