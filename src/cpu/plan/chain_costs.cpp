#include <cmath>
#include <limits>
#include <optional>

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
        threads_(machine.threads),
        cache_(kFit * static_cast<double>(machine.l2_bytes)),
        cut_(cutting_stage(stages)) {
    int64_t scratch = 0;
    int64_t weights = 0;
    for (size_t i = 0; i < stages.size(); ++i) {
      const Stage& stage = *stages[i];
      scratch = std::max(scratch, stage.scratch_bytes);
      // If only the last stage has weights, they come and go as they would without the chain.
      if (i + 1 < stages.size() || weights > 0)
        (i < cut_ ? whole_bytes_ : cut_bytes_) += static_cast<double>(stage.weight_bytes);
      weights += stage.weight_bytes;
      if (i == 0) continue;
      (i <= cut_ ? whole_bytes_ : cut_bytes_) +=
          static_cast<double>(ring_rows(*stages[i - 1], stage)) * row_bytes(stage.input);
    }
    whole_bytes_ += static_cast<double>(scratch);
  }

  /// Cutting by channels pays only if the stages that each part repeats are light.
  int64_t most_channel_parts() const {
    const auto is_light = [](const StagePointer& stage) {
      return stage->mixing == Stage::Mixing::none;
    };
    const Stage& cut = *stages_[cut_];
    // A group's channels may end within a vector, where no other stage can be cut.
    const bool ends_at_vectors = cut.mixing != Stage::Mixing::some || cut_ + 1 == stages_.size();
    return ends_at_vectors && std::ranges::all_of(stages_.first(cut_), is_light)
               ? cut.channel_blocks()
               : 1;
  }

  /// The fewest parts by channels with which the chain fits in the cache, if any do.
  std::optional<int64_t> fitting_parts() const {
    if (!overflows(1)) return 1;
    if (whole_bytes_ >= cache_) return std::nullopt;
    const auto blocks = static_cast<double>(stages_[cut_]->channel_blocks());
    const double fitting = std::floor(blocks * (cache_ - whole_bytes_) / cut_bytes_);
    if (fitting < 1 || most_channel_parts() == 1) return std::nullopt;
    return static_cast<int64_t>(std::ceil(blocks / fitting));
  }

  bool may_overflow() const {
    const Extent& between = stages_.front()->output;
    return stages_.size() == 2 &&
           static_cast<double>(between.height) * row_bytes(between) >= kLargeImageBytes;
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
    const double channels = mean_share(stages_[cut_]->channel_blocks(), channel_parts, rounds);
    const bool spills = overflows(channels);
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
      const double own = i < cut_ ? 1 : channels;
      const double work = share * (stage.cycles - stage.preparation_cycles) * own;
      const double weights = static_cast<double>(stage.weight_bytes) * own;
      task += share * stage.preparation_cycles +
              std::max(work, weights * kLeastCyclesPerWeightByte) + weights * kCyclesPerWeightByte;
      task += kCallCycles * (stages_.size() > 1 ? rows / static_cast<double>(stage.band_rows) : 1);
      const auto halo = static_cast<double>(
          std::max<int64_t>(0, stage.vertical.extent() - stage.vertical.stride));
      // Of two parts, each has a neighbour on one side only.
      rows = std::min(rows / height * static_cast<double>(stage.input.height) +
                          (row_parts > 2 ? halo : halo / 2),
                      static_cast<double>(stage.input.height));
      if (spills && i > 0) {
        task += 2 * rows * row_bytes(stage.input) * (i > cut_ ? channels : 1) * kCyclesPerByte *
                (1 - kOverflowSaving);
      }
    }
    const Stage& first = *stages_.front();
    const bool reads_all = cut_ > 0 || first.mixing == Stage::Mixing::all;
    task += images_ * rows * row_bytes(first.input) * (reads_all ? 1 : channels) * kCyclesPerByte *
            (channel_parts > 1 && batch_ * row_parts < threads_ ? kCrossingFactor : 1);
    return task * static_cast<double>(rounds) + (tasks > 1 && threads_ > 1 ? kBarrierCycles : 0);
  }

 private:
  /// With this share of the channels.
  bool overflows(double channels) const {
    return stages_.size() > 1 && whole_bytes_ + channels * cut_bytes_ > cache_;
  }

  std::span<const StagePointer> stages_;
  /// Groups of images that tasks take together, and their mean size.
  int64_t batch_;
  double images_;
  int64_t threads_;
  double cache_;
  size_t cut_;
  /// What every task holds whole, and what it holds its channels' share of.
  double whole_bytes_ = 0;
  double cut_bytes_ = 0;
};

struct Choice {
  double cycles = std::numeric_limits<double>::infinity();
  int64_t row_parts = 1;
  int64_t channel_parts = 1;
};

Choice best_split(std::span<const StagePointer> stages, int64_t batch, const Machine& machine) {
  const Estimate estimate(stages, batch, machine);
  const std::optional<int64_t> fitting = estimate.fitting_parts();
  if (!fitting && !estimate.may_overflow()) return {};
  const int64_t slices = fitting.value_or(1);
  const Stage& last = *stages.back();
  const int64_t most_rows = divide_up(last.output.height, last.row_grain);
  const int64_t most_channels = estimate.most_channel_parts();

  Choice best{estimate.cycles(1, slices), 1, slices};
  double least = best.cycles;
  for (int64_t per_thread = 1; machine.threads > 1 && per_thread <= kMostTasksPerThread;
       per_thread *= 2) {
    const int64_t wanted =
        divide_up(machine.threads * per_thread, divide_up(batch, joined_images(stages)));
    Choice finer;
    for (int64_t across = 1; across <= std::min(wanted, most_channels); ++across) {
      const int64_t row_parts = std::min(wanted / across, most_rows);
      const int64_t channel_parts = std::min(round_up(slices, across), most_channels);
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
