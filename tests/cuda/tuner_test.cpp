#include "cuda/run/tuner.h"

#include <gtest/gtest.h>

#include <utility>

namespace tenon::cuda {
namespace {

/// A planner and a GPU in one, on which a step takes as long as its `flops` say.
class FakeBench final : public Bench {
 public:
  using Times = std::vector<std::pair<std::string, double>>;

  Executable draft(const Choices& choices) override {
    choices_ = &choices;
    draft_ = {};
    plan();
    return draft_;
  }
  void compile(std::span<const Executable* const> /*drafts*/,
               const Factory::Progress& /*progress*/) override {}
  std::vector<double> time(const Executable& draft) override {
    ++rounds;
    std::vector<double> seconds;
    seconds.reserve(draft.steps.size());
    for (const Step& step : draft.steps) seconds.push_back(step.flops);
    return seconds;
  }

  /// Returns the time of the candidate taken.
  double choose(const std::string& problem, const Times& times) {
    Decision& decision = draft_.decisions.emplace_back(Decision{problem});
    for (const auto& [name, seconds] : times) {
      if (choices_->contains(problem) && choices_->at(problem) == name) {
        decision.taken = decision.candidates.size();
      }
      decision.candidates.push_back(name);
    }
    return times[decision.taken].second;
  }

  /// `nodes` has a letter for each.
  void emit(std::string_view nodes, double seconds) {
    Step& step = draft_.steps.emplace_back(Step{.work = Foreign(), .flops = seconds});
    for (const char node : nodes) step.origins.push_back({{node}});
    step.decision = static_cast<int>(draft_.decisions.size()) - 1;
  }

  void delay_last_step(double seconds) { draft_.steps.back().flops += seconds; }

  std::function<void()> plan;
  int rounds = 0;

 private:
  const Choices* choices_ = nullptr;
  Executable draft_;
};

TEST(HostTuner, AllProblemsShareTheRounds) {
  FakeBench bench;
  Choices expected;
  bench.plan = [&] {
    for (int problem = 0; problem < 30; ++problem) {
      FakeBench::Times times;
      for (int i = 0; i < 10; ++i) times.emplace_back(std::to_string(i), 1 + (i + problem) % 10);
      bench.emit("a", bench.choose(std::to_string(problem), times));
      expected[std::to_string(problem)] = std::to_string((30 - problem) % 10);
    }
  };
  int64_t reported = 0;
  const Choices choices = tune(bench, {}, [&](int64_t done, int64_t all) {
    EXPECT_GT(done, std::exchange(reported, done));
    EXPECT_LE(done, all);
  });
  EXPECT_EQ(choices, expected);
  EXPECT_LT(bench.rounds, 20);
  EXPECT_EQ(reported, bench.rounds);
}

TEST(HostTuner, AKnownChoiceStandsWhileItIsOnOffer) {
  FakeBench bench;
  bench.plan = [&] {
    bench.emit("a", bench.choose("p", {{"quick", 1}, {"slow", 2}}));
    bench.emit("b", bench.choose("q", {{"slow", 2}, {"quick", 1}}));
  };
  EXPECT_EQ(tune(bench, {{"p", "slow"}, {"q", "gone"}, {"r", "other"}}, {}),
            (Choices{{"p", "slow"}, {"q", "quick"}, {"r", "other"}}));
}

TEST(HostTuner, ASlowStartCountsAgainstItsOwnKernel) {
  FakeBench bench;
  bench.plan = [&] {
    bench.emit("a", bench.choose("p", {{"slow", 3}, {"quick", 2}}));
    const double seconds = bench.choose("q", {{"steady", 3}, {"late", 1}});
    if (seconds == 1) bench.delay_last_step(5);
    bench.emit("b", seconds);
  };
  EXPECT_EQ(tune(bench, {}, {}), (Choices{{"p", "quick"}, {"q", "steady"}}));
}

TEST(HostTuner, AFusionMustBeatItsPartsAtTheirBest) {
  for (const auto& [fused, winner] : {std::pair{3.0, "together"}, std::pair{5.0, "apart"}}) {
    FakeBench bench;
    bench.plan = [&] {
      if (bench.choose("fuse", {{"together", fused}, {"apart", 0}}) != 0)
        return bench.emit("ab", fused);
      bench.emit("a", bench.choose("p", {{"slow", 9}, {"quick", 2}}));
      bench.emit("b", bench.choose("q", {{"only", 2}}));
    };
    EXPECT_EQ(tune(bench, {}, {}), (Choices{{"fuse", winner}, {"p", "quick"}}));
  }
}

}  // namespace
}  // namespace tenon::cuda
