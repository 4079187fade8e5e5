#include "cuda/run/order.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace tenon::cuda {
namespace {

Step step_of(const std::vector<BufferId>& reads, BufferId written) {
  Foreign work;
  for (const BufferId id : reads) work.pointers.push_back({View{id}});
  work.pointers.push_back({View{written}, true});
  return {"", std::move(work)};
}

bool overlap(const Buffer& a, const Buffer& b) {
  return a.position < b.position + b.bytes && b.position < a.position + a.bytes;
}

TEST(HostOrder, AResidualAddsNoEdge) {
  std::vector<Buffer> buffers(4, {.bytes = 256});
  const std::vector steps{step_of({}, 0), step_of({0}, 1), step_of({1}, 2), step_of({0, 2}, 3)};
  EXPECT_EQ(order_steps(steps, buffers).parents,
            (std::vector<std::vector<int>>{{}, {0}, {1}, {2}}));
}

TEST(HostOrder, WritersOfOneConcatenationRunSideBySide) {
  std::vector<Buffer> buffers(3, {.bytes = 256});
  const std::vector steps{step_of({}, 0), step_of({0}, 1), step_of({0}, 1), step_of({1}, 2)};
  EXPECT_EQ(order_steps(steps, buffers).parents,
            (std::vector<std::vector<int>>{{}, {0}, {0}, {2, 1}}));
}

TEST(HostOrder, AChainNeedsRoomForTwo) {
  std::vector<Buffer> buffers(100, {.bytes = 1024});
  std::vector steps{step_of({}, 0)};
  for (BufferId id = 1; id < std::ssize(buffers); ++id) steps.push_back(step_of({id - 1}, id));
  EXPECT_EQ(order_steps(steps, buffers).arena_bytes, 2048);
}

TEST(HostOrder, RandomPlansHaveNoRaceAndNoNeedlessEdge) {
  std::mt19937 random(1);
  int shared = 0;
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<Buffer> buffers;
    std::vector<Step> steps;
    const auto recent = [&] {
      return static_cast<BufferId>(buffers.size() - 1 -
                                   random() % std::min<size_t>(buffers.size(), 5));
    };
    for (int step = 0; step < 80; ++step) {
      std::vector<BufferId> reads(step == 0 ? 0 : 1 + random() % 3);
      std::ranges::generate(reads, recent);
      const bool is_new = step == 0 || random() % 5 != 0;
      if (is_new) buffers.push_back({.bytes = static_cast<int64_t>(1 + random() % 5000)});
      steps.push_back(step_of(reads, is_new ? std::ssize(buffers) - 1 : recent()));
    }
    const Order order = order_steps(steps, buffers);

    std::vector<std::set<int>> ancestors(steps.size());
    for (size_t step = 0; step < steps.size(); ++step) {
      for (const int parent : order.parents[step]) {
        ancestors[step].insert(ancestors[parent].begin(), ancestors[parent].end());
      }
      for (const int parent : order.parents[step]) {
        ASSERT_TRUE(ancestors[step].insert(parent).second) << "another edge implies this one";
      }
      for (int earlier = 0; earlier < static_cast<int>(step); ++earlier) {
        bool feeds = false;
        for (const auto& [mine, writes] : steps[step].pointers()) {
          for (const auto& [theirs, wrote] : steps[earlier].pointers()) {
            const bool same = mine.buffer == theirs.buffer;
            const bool reuses = !same && overlap(buffers[mine.buffer], buffers[theirs.buffer]);
            feeds |= same && wrote && !writes;
            shared += static_cast<int>(reuses);
            if (feeds || reuses) {
              ASSERT_TRUE(ancestors[step].contains(earlier));
            }
          }
        }
        ASSERT_TRUE(feeds || !std::ranges::contains(order.parents[step], earlier));
      }
    }
    for (const Buffer& buffer : buffers) {
      ASSERT_EQ(buffer.position % 16, 0);
      ASSERT_LE(buffer.position + buffer.bytes, order.arena_bytes);
    }
  }
  EXPECT_GT(shared, 0);
}

}  // namespace
}  // namespace tenon::cuda
