#pragma once

#include "cuda/run/executable.h"

namespace tenon::cuda {

/// What the tuner needs of a graph and a GPU.
class Bench {
 public:
  virtual ~Bench() = default;

  virtual Executable draft(const Choices& choices) = 0;
  virtual void compile(std::span<const Executable* const> drafts,
                       const Factory::Progress& progress) = 0;
  /// The seconds of each step.
  virtual std::vector<double> time(const Executable& draft) = 0;
};

/// `known`, and the fastest candidate for each problem of the graph that it does not settle.
///
/// Candidates are timed where they will run, among the other steps and with the caches as those
/// leave them. In round r, every open problem takes its r-th candidate at once.
Choices tune(Bench& bench, Choices known, const Factory::Progress& progress);

}  // namespace tenon::cuda
