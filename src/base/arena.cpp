#include "base/arena.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace tenon {
namespace {

// Growth by this much, as for a somewhat larger input, comes in small pages: at worst these take
// about as long as the wait for a single huge one may.
constexpr size_t kMostSmallGrowth = 4 * kHugePage;

}  // namespace

std::byte* Arena::reserve(size_t bytes, Team& team) {
  if (bytes <= pages_.size()) return pages_.data();
  // The first few small pages would only get in the way of huge ones.
  const size_t old = pages_.size() < kHugePage ? 0 : pages_.size();
  const bool huge = old == 0 ? bytes >= kHugePage / 2 : bytes - old > kMostSmallGrowth;
  const size_t grain = huge ? kHugePage : Pages::kGrain;
  if (old == 0) {
    pages_ = Pages(round_up(bytes, grain));
  } else {
    pages_.grow(round_up(bytes, grain));
  }

  pages_.want_huge(huge);
  const size_t first = old / grain;
  team.for_each(pages_.size() / grain - first, [&](int64_t task, int /*member*/) {
    const size_t begin = std::max(old, (first + task) * grain);
    pages_.populate(begin, (first + task + 1) * grain - begin);
  });
  pages_.want_huge(true);
  return pages_.data();
}

}  // namespace tenon
