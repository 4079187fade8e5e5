#include <cmath>
#include <limits>

#include "cpu/plan/chain.h"

namespace tenon::cpu {
namespace {

// What a byte from beyond L2 costs, as far as arithmetic does not hide it. Weights are prefetched,
// but come no faster than memory gives them.
constexpr double kCyclesPerByte = 0.04;
constexpr double kCyclesPerWeightByte = 0.05;
constexpr double kLeastCyclesPerWeightByte = 0.2;
// Cut by channels, a thread reads what others wrote.
constexpr double kCrossingFactor = 1.5;
// The share of L2 that a chain may fill.
constexpr double kFit = 0.75;
// An image this large cannot count on staying in L3, but a ring of its rows can. So two stages
// around one may chain although they overflow L2, and the ring saves this share of its traffic.
constexpr double kLargeImageBytes = 8 << 20;
constexpr double kOverflowSaving = 0.5;
// More tasks let threads even out what the model does not know, so they win a near tie.
constexpr double kNearTie = 1.01;
// Handing out a step and waiting for it; and starting a task or a band.
constexpr double kBarrierCycles = 2000;
constexpr double kCallCycles = 200;
constexpr int64_t kMostTasksPerThread = 4;

double row_bytes(const Extent& extent) {
  return static_cast<double>(extent.row_bytes());
}

/// Estimates for consecutive stages as one chain.
class Estimate {
 public:
  Estimate(std::span<const StagePointer> stages, int64_t batch, const Machine& machine)
      : stages_(stages),
        batch_(divide_up(batch, joined_images(stages))),
        images_(static_cast<double>(batch) / static_cast<double>(batch_)),
        threads_(machine.threads) {
    double scratch = 0;
    double weights = 0;
    double rings = 0;
    for (size_t i = 0; i < stages.size(); ++i) {
      scratch = std::max(scratch, static_cast<double>(stages[i]->scratch_bytes));
      weights += static_cast<double>(stages[i]->weight_bytes);
      if (i > 0)
        rings += static_cast<double>(ring_rows(*stages[i - 1], *stages[i])) *
                 row_bytes(stages[i]->input);
    }
    const double cache = kFit * static_cast<double>(machine.l2_bytes);
    overflows_ = stages.size() > 1 && rings + scratch + weights > cache;
  }

  bool is_allowed() const {
    const Extent& between = stages_.front()->output;
    const double bytes = static_cast<double>(between.height) * row_bytes(between);
    return !overflows_ || (stages_.size() == 2 && bytes >= kLargeImageBytes);
  }

  /// The time of the slowest thread.
  double cycles(int64_t row_parts, int64_t channel_parts) const {
    const Stage& last = *stages_.back();
    const int64_t tasks = batch_ * row_parts * channel_parts;
    const int64_t rounds = divide_up(tasks, threads_);
    // A thread's tasks are neighbours, so their sizes even out.
    const auto mean_share = [&](int64_t units, int64_t parts, int64_t taken) {
      taken = std::min(taken, parts);
      return static_cast<double>(divide_up(units * taken, parts)) /
             static_cast<double>(units * taken);
    };
    const double channels = mean_share(last.channel_blocks, channel_parts, rounds);
    const int64_t grains = divide_up(last.output.height, last.row_grain);
    double rows = mean_share(grains, row_parts, divide_up(rounds, channel_parts)) *
                  static_cast<double>(last.output.height);

    double task = images_ * rows * channels * row_bytes(last.output) * kCyclesPerByte;
    for (size_t i = stages_.size(); i-- > 0;) {
      const Stage& stage = *stages_[i];
      const auto height = static_cast<double>(stage.output.height);
      const double wasted = i + 1 < stages_.size() && row_parts > 1
                                ? static_cast<double>(stage.row_grain - 1) / 2
                                : 0;
      const double share = images_ * (rows + wasted) / height;
      const double work = share * (stage.cycles - stage.preparation_cycles) * channels;
      const double weights = static_cast<double>(stage.weight_bytes) * channels;
      task += share * stage.preparation_cycles +
              std::max(work, weights * kLeastCyclesPerWeightByte) + weights * kCyclesPerWeightByte;
      task += kCallCycles * (stages_.size() > 1 ? rows / static_cast<double>(stage.band_rows) : 1);
      const auto halo = static_cast<double>(
          std::max<int64_t>(0, stage.vertical.extent() - stage.vertical.stride));
      // Of two parts, each has a neighbour on one side only.
      rows = std::min(rows / height * static_cast<double>(stage.input.height) +
                          (row_parts > 2 ? halo : halo / 2),
                      static_cast<double>(stage.input.height));
      if (overflows_ && i > 0) {
        task += 2 * rows * row_bytes(stage.input) * kCyclesPerByte * (1 - kOverflowSaving);
      }
    }
    const Stage& first = *stages_.front();
    task += images_ * rows * row_bytes(first.input) * (first.mixes_channels ? 1 : channels) *
            kCyclesPerByte * (channel_parts > 1 ? kCrossingFactor : 1);
    return task * static_cast<double>(rounds) + (tasks > 1 && threads_ > 1 ? kBarrierCycles : 0);
  }

 private:
  std::span<const StagePointer> stages_;
  /// Groups of images that tasks take together, and their mean size.
  int64_t batch_;
  double images_;
  int64_t threads_;
  bool overflows_;
};

struct Choice {
  double cycles = std::numeric_limits<double>::infinity();
  int64_t row_parts = 1;
  int64_t channel_parts = 1;
};

Choice best_split(std::span<const StagePointer> stages, int64_t batch, const Machine& machine) {
  const Estimate estimate(stages, batch, machine);
  if (!estimate.is_allowed()) return {};
  const Stage& last = *stages.back();
  const int64_t most_rows = divide_up(last.output.height, last.row_grain);
  const int64_t most_channels = stages.size() == 1 ? last.channel_blocks : 1;

  Choice best{estimate.cycles(1, 1)};
  double least = best.cycles;
  for (int64_t per_thread = 1; machine.threads > 1 && per_thread <= kMostTasksPerThread;
       per_thread *= 2) {
    const int64_t wanted =
        divide_up(machine.threads * per_thread, divide_up(batch, joined_images(stages)));
    Choice finer;
    for (int64_t channel_parts = 1; channel_parts <= std::min(wanted, most_channels);
         ++channel_parts) {
      const int64_t row_parts = std::min(wanted / channel_parts, most_rows);
      const double cycles = estimate.cycles(row_parts, channel_parts);
      if (cycles < finer.cycles) finer = {cycles, row_parts, channel_parts};
    }
    least = std::min(least, finer.cycles);
    if (finer.cycles <= kNearTie * least) best = finer;
  }
  return best;
}

}  // namespace

std::vector<Chain> form_chains(std::span<const StagePointer> stages, int64_t batch,
                               const Machine& machine) {
  // The best way to run the first n stages ends in a chain from `begin`.
  struct Way {
    double cycles = 0;
    size_t begin = 0;
    Choice last;
  };
  std::vector<Way> ways(stages.size() + 1);
  for (size_t end = 1; end <= stages.size(); ++end) {
    for (size_t length = 1; length <= std::min(end, kLongestChain); ++length) {
      const size_t begin = end - length;
      const Choice choice = best_split(stages.subspan(begin, length), batch, machine);
      // A longer chain would overflow too.
      if (length > 1 && std::isinf(choice.cycles)) break;
      const double cycles = ways[begin].cycles + choice.cycles;
      if (length == 1 || cycles < ways[end].cycles) ways[end] = {cycles, begin, choice};
    }
  }

  std::vector<Chain> chains;
  for (size_t end = stages.size(); end > 0; end = ways[end].begin) {
    const Way& way = ways[end];
    const auto members = stages.subspan(way.begin, end - way.begin);
    chains.push_back(
        {{members.begin(), members.end()}, batch, way.last.row_parts, way.last.channel_parts});
  }
  std::ranges::reverse(chains);
  return chains;
}

}  // namespace tenon::cpu
