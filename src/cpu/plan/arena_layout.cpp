#include "cpu/plan/arena_layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace tenon::cpu {
namespace {

/// The steps from a buffer's first use to its last.
std::vector<Interval> lifetimes(size_t buffers, std::span<const Step> steps) {
  std::vector<Interval> lives(buffers);
  for (int64_t time = 0; time < std::ssize(steps); ++time) {
    for (const auto* views : {&steps[time].reads, &steps[time].writes}) {
      for (const View& view : *views) {
        Interval& life = lives[view.buffer];
        life = {life.empty() ? time : life.begin, time + 1};
      }
    }
  }
  return lives;
}

bool fills_temporary(const View& view, std::span<const Buffer> buffers) {
  const Buffer& buffer = buffers[view.buffer];
  return buffer.kind == Buffer::Kind::temporary && view.bytes() == buffer.bytes &&
         satisfies(view, Layout::dense) &&
         std::ranges::all_of(view.strides, [](int64_t stride) { return stride >= 0; });
}

/// Which buffer's memory each one uses. The lives of those that lend theirs are extended.
std::vector<BufferId> reuse_in_place(std::span<const Buffer> buffers, std::span<const Step> steps,
                                     std::vector<Interval>& lives) {
  std::vector<BufferId> owners(buffers.size());
  std::iota(owners.begin(), owners.end(), 0);
  for (int64_t time = 0; time < std::ssize(steps); ++time) {
    const Step& step = steps[time];
    if (step.overwritable.empty()) continue;
    const View& output = step.writes[0];
    if (lives[output.buffer].begin != time || !fills_temporary(output, buffers)) continue;
    for (const View& input : step.overwritable) {
      const BufferId owner = owners[input.buffer];
      if (lives[owner].end == time + 1 && input.bytes() == output.bytes() &&
          fills_temporary(input, buffers) &&
          std::ranges::count(step.reads, input.buffer, &View::buffer) == 1) {
        owners[output.buffer] = owner;
        lives[owner].end = std::exchange(lives[output.buffer], {}).end;
        break;
      }
    }
  }
  return owners;
}

}  // namespace

int64_t lay_out_arena(std::span<Buffer> buffers, std::span<const Step> steps) {
  std::vector<Interval> lives = lifetimes(buffers.size(), steps);
  const std::vector<BufferId> owners = reuse_in_place(buffers, steps, lives);

  std::vector<BufferId> pending;
  for (BufferId id = 0; id < std::ssize(buffers); ++id) {
    if (buffers[id].kind == Buffer::Kind::temporary && !lives[id].empty()) pending.push_back(id);
  }
  const int64_t size =
      place_in_arena(buffers, std::move(pending), kCacheLine, [&](BufferId a, BufferId b) {
        return lives[a].begin < lives[b].end && lives[b].begin < lives[a].end;
      });
  for (BufferId id = 0; id < std::ssize(buffers); ++id)
    buffers[id].position = buffers[owners[id]].position;
  return size;
}

}  // namespace tenon::cpu
