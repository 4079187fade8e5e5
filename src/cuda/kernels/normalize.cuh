#pragma once

#include "lines.cuh"

// Kernels that rewrite each line from its statistics. Where lines do not run along rows, an item is
// one element.

namespace tenon::cuda {

/// A thread's share of a line. Its first `kHeld` items stay in registers, and any others are read
/// again for each pass. With `kConstants`, the sink reads nothing else.
template <LineTeam kTeam, int kHeld, bool kConstants, class Input, class Output>
class HeldLine {
 public:
  using Real = typename Input::Result;

  /// Waits for the turn.
  __forceinline__ HeldLine(const Turn& turn, const Input& input, const Output& output,
                           const LineSizes& sizes)
      : input_(input), output_(output), line_(sizes, blockIdx.x, Own::own_team()) {
    if constexpr (kConstants) fetch_operands();
    turn.wait();
#pragma unroll
    for (int held = 0; held < kHeld; ++held) values_[held] = load(cell(held));
    if constexpr (!kConstants) fetch_operands();
  }

  int length() const { return line_.length(); }

  /// Folds what `term` makes of each element of the whole line.
  template <class Fold, class Term>
  __forceinline__ typename Fold::State fold(const Term& term) const {
    typename Fold::State state = Fold::identity();
    const auto add = [&](const Cell& at, const Values& values) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const auto next = Fold::combine(state, term(values[i]));
        state = line_.has(at, i) ? next : state;
      }
    };
#pragma unroll
    for (int held = 0; held < kHeld; ++held) add(cell(held), values_[held]);
#pragma unroll 2
    for (int next = kHeld; next < share(); ++next) add(cell(next), load(cell(next)));
    return fold_team<Fold, kTeam.threads, kTeam.size, Own::kStride>(state);
  }

  /// Stores what `change` makes of each element.
  template <class Change>
  __forceinline__ void store(const Change& change) const {
    const auto put = [&](const Cell& at, Values values, const Operands& operands) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i] = change(values[i]);
      if (line_.exists && at.exists) output_.store(at.row, at.column, values, operands);
    };
#pragma unroll
    for (int held = 0; held < kHeld; ++held) {
      put(cell(held), values_[held], kEarly ? operands_[kEarly ? held : 0] : fetch(cell(held)));
    }
#pragma unroll 1
    for (int next = kHeld; next < share(); ++next) {
      put(cell(next), load(cell(next)), fetch(cell(next)));
    }
  }

 private:
  static constexpr int kCount = kTeam.count;
  /// Whether there are registers to spare for the sink's operands.
  static constexpr bool kEarly = kHeld * kCount <= 16;
  using Own = Line<kTeam>;
  using Values = Vector<Real, kCount>;
  using Operands = typename Output::template Fetched<kCount>;

  int share() const { return divide_up(line_.items(), kTeam.size); }
  Cell cell(int index) const { return line_.cell(index * kTeam.size + Own::member()); }
  Values load(const Cell& at) const { return input_.template load<kCount>(at.row, at.column); }
  Operands fetch(const Cell& at) const { return output_.template fetch<kCount>(at.row, at.column); }

  __forceinline__ void fetch_operands() {
    if constexpr (kEarly) {
#pragma unroll
      for (int held = 0; held < kHeld; ++held) operands_[held] = fetch(cell(held));
    }
  }

  const Input& input_;
  const Output& output_;
  Own line_;
  Values values_[kHeld];
  Operands operands_[kEarly ? kHeld : 1];
};

template <LineTeam kTeam, int kHeld, bool kLog, class Input, class Output>
__forceinline__ void softmax(const Turn& turn, const Input& input, const Output& output,
                             const LineSizes& sizes) {
  using Real = typename Input::Result;
  const HeldLine<kTeam, kHeld, false, Input, Output> line(turn, input, output, sizes);
  const Real greatest = line.template fold<fold::Maximum<Real>>([](Real x) { return x; });
  const auto weight = [&](Real x) {
    // The quick function's error grows with the exponent, so it is large only in tiny weights.
    if constexpr (kSame<Real, float>) {
      return math::rough::exp(x - greatest);
    } else {
      return math::exp(x - greatest);
    }
  };
  const Real sum = line.template fold<fold::Sum<Real>>(weight);
  if constexpr (kLog) {
    const Real log_sum = math::log(sum);
    line.store([&](Real x) { return x - greatest - log_sum; });
  } else {
    const Real factor = kSame<Real, float> ? quick_reciprocal(static_cast<float>(sum)) : 1 / sum;
    line.store([&](Real x) { return weight(x) * factor; });
  }
}

template <class Real>
struct Moments {
  struct State {
    Real sum;
    Real squares;
  };
  static State identity() { return {0, 0}; }
  static State combine(State a, State b) { return {a.sum + b.sum, a.squares + b.squares}; }
};

template <LineTeam kTeam, int kHeld, bool kConstants, class Input, class Output>
__forceinline__ void normalize(const Turn& turn, const Input& input, const Output& output,
                               const LineSizes& sizes, float epsilon) {
  using Real = typename Input::Result;
  const HeldLine<kTeam, kHeld, kConstants, Input, Output> line(turn, input, output, sizes);
  const Real share = 1 / static_cast<Real>(line.length());
  // A large mean cannot be held to within a small deviation, so the second pass finds the rest.
  const Real estimate = share * line.template fold<fold::Sum<Real>>([](Real x) { return x; });
  const auto moments = line.template fold<Moments<Real>>([&](Real x) {
    return typename Moments<Real>::State{x - estimate, (x - estimate) * (x - estimate)};
  });
  const Real rest = moments.sum * share;
  const Real variance = math::max(moments.squares * share - rest * rest, Real(0)) + epsilon;
  const Real factor =
      kSame<Real, float> ? rsqrtf(static_cast<float>(variance)) : 1 / math::sqrt(variance);
  line.store([&](Real x) { return (x - estimate - rest) * factor; });
}

}  // namespace tenon::cuda
