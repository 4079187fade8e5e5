#include "cuda/run/tuner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <set>
#include <utility>

namespace tenon::cuda {
namespace {

constexpr size_t kFinalists = 4;

/// For each problem, some of its candidates.
using Contest = std::map<std::string, std::vector<std::string>>;

/// One timed run of the whole graph.
struct Round {
  Executable draft;
  std::vector<double> seconds;

  /// Empty if no decision led to the step.
  std::string_view problem_of(size_t step) const {
    const int decision = draft.steps[step].decision;
    return decision < 0 ? std::string_view() : draft.decisions[decision].problem;
  }
};

/// The seconds that a round spent on a problem.
using Score = std::function<double(const Round&, const std::string& problem)>;

bool is_fusion(std::string_view problem) {
  return problem.starts_with("fuse");
}

void log(const Round& round, const std::string& problem, const std::string& candidate,
         double seconds) {
  const char* path = std::getenv("TENON_CUDA_TUNE_LOG");
  if (path == nullptr) return;
  const auto uses = std::ranges::count(round.draft.decisions, problem, &Decision::problem);
  std::ofstream(path, std::ios::app)
      << fmt::format("{}\t{}\t{:.3f}\n", problem, candidate, seconds * 1e6 / std::max(uses, 1L));
}

double own_seconds(const Round& round, const std::string& problem) {
  double sum = 0;
  for (size_t step = 0; step < round.seconds.size(); ++step) {
    if (round.problem_of(step) == problem) sum += round.seconds[step];
  }
  return sum;
}

/// A kernel that is slow to start delays its own stamp, and so lengthens the step before it.
double seconds_with_start(const Round& round, const std::string& problem) {
  double sum = own_seconds(round, problem);
  for (size_t step = 1; step < round.seconds.size(); ++step) {
    if (round.problem_of(step) == problem && round.problem_of(step - 1) != problem) {
      sum += round.seconds[step - 1];
    }
  }
  return sum;
}

/// Splits the contest so that no two problems of one part have neighbouring steps.
std::vector<Contest> separate(const Contest& contest, const Round& round) {
  std::set<std::pair<std::string_view, std::string_view>> neighbours;
  for (size_t step = 1; step < round.seconds.size(); ++step) {
    neighbours.emplace(round.problem_of(step - 1), round.problem_of(step));
    neighbours.emplace(round.problem_of(step), round.problem_of(step - 1));
  }
  std::vector<Contest> parts;
  for (const auto& entry : contest) {
    const auto touches = [&](const auto& other) {
      return neighbours.contains({entry.first, other.first});
    };
    const auto part = std::ranges::find_if(
        parts, [&](const Contest& others) { return std::ranges::none_of(others, touches); });
    (part != parts.end() ? *part : parts.emplace_back()).insert(entry);
  }
  return parts;
}

/// The model's nodes that a fusion may touch. In each round, a step has only these or none of them.
class Region {
 public:
  Region(std::span<const Round> rounds, const std::string& problem) {
    for (size_t before = -1; std::exchange(before, nodes_.size()) != nodes_.size();) {
      for (const Round& round : rounds) {
        for (size_t step = 0; step < round.seconds.size(); ++step) {
          if (round.problem_of(step) != problem && !covers(round.draft.steps[step])) continue;
          for (const Origin& origin : round.draft.steps[step].origins) nodes_.insert(origin.name);
        }
      }
    }
  }

  double seconds(const Round& round) const {
    double sum = 0;
    for (size_t step = 0; step < round.seconds.size(); ++step) {
      if (covers(round.draft.steps[step])) sum += round.seconds[step];
    }
    return sum;
  }

 private:
  bool covers(const Step& step) const {
    return std::ranges::any_of(step.origins,
                               [&](const Origin& origin) { return nodes_.contains(origin.name); });
  }

  std::set<std::string> nodes_;
};

class Tuner {
 public:
  Tuner(Bench& bench, Choices known, const Factory::Progress& progress)
      : bench_(bench), settled_(std::move(known)), progress_(progress) {}

  Choices run() && {
    // Settling one fusion can bring up another.
    while (true) {
      settle_kernels({});
      Contest fusions = open_problems({}, true);
      if (fusions.empty()) return std::move(settled_);
      settle_fusions(fusions);
    }
  }

 private:
  Executable draft(Choices trial) {
    trial.insert(settled_.begin(), settled_.end());
    return bench_.draft(trial);
  }

  Contest open_problems(const Choices& trial, bool fusions) {
    Contest contest;
    for (Decision& decision : draft(trial).decisions) {
      auto& [problem, candidates, taken] = decision;
      const auto known = settled_.find(problem);
      const bool is_settled = known != settled_.end() && known->second == candidates[taken];
      if (is_fusion(problem) != fusions || is_settled || tried_.contains(problem)) continue;
      if (candidates.size() > 1) contest.emplace(problem, std::move(candidates));
    }
    for (const auto& [problem, candidates] : contest) tried_.insert(problem);
    return contest;
  }

  /// For each round, `base` with that round's candidates. A problem that has run out takes its
  /// first.
  static std::vector<Choices> trials_of(const Contest& contest, const Choices& base) {
    size_t rounds = 0;
    for (const auto& [problem, candidates] : contest) rounds = std::max(rounds, candidates.size());
    std::vector<Choices> trials(rounds, base);
    for (size_t round = 0; round < rounds; ++round) {
      for (const auto& [problem, candidates] : contest) {
        trials[round][problem] = candidates[round < candidates.size() ? round : 0];
      }
    }
    return trials;
  }

  std::vector<Round> play(std::span<const Choices> trials) {
    std::vector<Round> rounds(trials.size());
    std::vector<const Executable*> drafts;
    for (size_t i = 0; i < trials.size(); ++i) {
      rounds[i].draft = draft(trials[i]);
      drafts.push_back(&rounds[i].draft);
    }
    int64_t kernels = 0;
    bench_.compile(drafts, [&](int64_t done, int64_t all) {
      kernels = all;
      report(done_ + done, done_ + all + std::ssize(rounds));
    });
    done_ += kernels;
    const int64_t all = done_ + std::ssize(rounds);
    for (Round& round : rounds) {
      round.seconds = bench_.time(round.draft);
      report(++done_, all);
    }
    return rounds;
  }

  /// Sorts each problem's candidates, the fastest first, and settles on that one.
  void rank(Contest& contest, std::span<const Round> rounds, const Score& score) {
    for (auto& [problem, candidates] : contest) {
      std::map<std::string, double> seconds;
      for (size_t i = 0; i < candidates.size(); ++i) {
        // Another problem's candidate may have taken this one out of the round.
        const auto& decisions = rounds[i].draft.decisions;
        const bool took_part = std::ranges::contains(decisions, problem, &Decision::problem);
        seconds[candidates[i]] =
            took_part ? score(rounds[i], problem) : std::numeric_limits<double>::infinity();
      }
      std::ranges::stable_sort(candidates, {}, [&](const auto& name) { return seconds[name]; });
      settled_[problem] = candidates.front();
    }
  }

  static void log_all(const Contest& contest, std::span<const Round> rounds, const Score& score) {
    for (const auto& [problem, candidates] : contest) {
      for (size_t i = 0; i < candidates.size(); ++i) {
        log(rounds[i], problem, candidates[i], score(rounds[i], problem));
      }
    }
  }

  /// Settles the problems that come up under these fusions.
  void settle_kernels(const Choices& fusions) {
    Contest contest = open_problems(fusions, false);
    if (contest.empty()) return;
    const std::vector<Round> heats = play(trials_of(contest, fusions));
    log_all(contest, heats, own_seconds);
    rank(contest, heats, own_seconds);

    for (auto& [problem, candidates] : contest) {
      candidates.resize(std::min(candidates.size(), kFinalists));
    }
    for (Contest& part : separate(contest, heats.front())) {
      const std::vector<Round> finals = play(trials_of(part, fusions));
      log_all(part, finals, own_seconds);
      rank(part, finals, seconds_with_start);
    }
  }

  void settle_fusions(Contest& contest) {
    // A fusion must beat the best of the kernels that it replaces.
    const std::vector<Choices> trials = trials_of(contest, {});
    for (const Choices& trial : trials) settle_kernels(trial);
    const std::vector<Round> rounds = play(trials);

    std::map<std::string, Region> regions;
    for (const auto& [problem, candidates] : contest) regions.try_emplace(problem, rounds, problem);
    const Score score = [&](const Round& round, const std::string& problem) {
      return regions.at(problem).seconds(round);
    };
    log_all(contest, rounds, score);
    rank(contest, rounds, score);
  }

  void report(int64_t done, int64_t all) const {
    if (progress_) progress_(done, all);
  }

  Bench& bench_;
  Choices settled_;
  /// The problems that have been in a contest.
  std::set<std::string> tried_;
  const Factory::Progress& progress_;
  int64_t done_ = 0;
};

}  // namespace

Choices tune(Bench& bench, Choices known, const Factory::Progress& progress) {
  return Tuner(bench, std::move(known), progress).run();
}

}  // namespace tenon::cuda
