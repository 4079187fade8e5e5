#include "cuda/run/order.h"

#include <algorithm>
#include <ranges>

#include "base/arithmetic.h"

namespace tenon::cuda {
namespace {

class StepSet {
 public:
  explicit StepSet(int64_t steps = 0) : words_(divide_up(steps, kBits)) {}

  bool contains(int step) const { return (words_[step / kBits] >> (step % kBits) & 1U) != 0; }
  void insert(int step) { words_[step / kBits] |= uint64_t{1} << (step % kBits); }
  void unite(const StepSet& other) {
    std::ranges::transform(words_, other.words_, words_.begin(), std::bit_or());
  }
  void intersect(const StepSet& other) {
    std::ranges::transform(words_, other.words_, words_.begin(), std::bit_and());
  }

 private:
  static constexpr int kBits = 64;
  std::vector<uint64_t> words_;
};

struct Use {
  std::vector<int> steps;
  std::vector<int> writers;
  /// The ancestors that all of `steps` have in common.
  StepSet earlier;

  bool precedes(const Use& other) const {
    return std::ranges::all_of(steps | std::views::reverse,
                               [&](int step) { return other.earlier.contains(step); });
  }
};

}  // namespace

Order order_steps(std::span<const Step> steps, std::span<Buffer> buffers) {
  Order order{std::vector<std::vector<int>>(steps.size())};
  std::vector<StepSet> ancestors(steps.size(), StepSet(std::ssize(steps)));
  std::vector<Use> uses(buffers.size());
  std::vector<int> sources;

  for (int step = 0; step < std::ssize(steps); ++step) {
    sources.clear();
    for (const auto& [view, written] : steps[step].pointers()) {
      const std::vector<int>& writers = uses[view.buffer].writers;
      if (!written) sources.insert(sources.end(), writers.begin(), writers.end());
    }
    // The latest first, since only a later source can imply an earlier one.
    std::ranges::sort(sources, std::greater());
    for (const int source : sources) {
      if (ancestors[step].contains(source)) continue;
      order.parents[step].push_back(source);
      ancestors[step].insert(source);
      ancestors[step].unite(ancestors[source]);
    }

    for (const auto& [view, written] : steps[step].pointers()) {
      Use& use = uses[view.buffer];
      if (written) use.writers.push_back(step);
      if (buffers[view.buffer].kind != Buffer::Kind::temporary) continue;
      if (use.steps.empty()) use.earlier = ancestors[step];
      use.earlier.intersect(ancestors[step]);
      use.steps.push_back(step);
    }
  }

  std::vector<BufferId> temporaries;
  for (BufferId id = 0; id < std::ssize(buffers); ++id) {
    if (!uses[id].steps.empty()) temporaries.push_back(id);
  }
  order.arena_bytes =
      place_in_arena(buffers, std::move(temporaries), kArenaAlignment, [&](BufferId a, BufferId b) {
        return !uses[a].precedes(uses[b]) && !uses[b].precedes(uses[a]);
      });
  return order;
}

}  // namespace tenon::cuda
