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
  Real first() const { return input_.template load<1>(line_.cell(0).row, line_.first_column)[0]; }

  /// Folds what `term` makes of each element of the whole line. With `kPaired`, `Output` is a
  /// source, and `term` also gets its element at the same place.
  template <class Fold, bool kPaired = false, class Term>
  __forceinline__ typename Fold::State fold(const Term& term) const {
    typename Fold::State state = Fold::identity();
    for_each_item([&](const Cell& at, const Values& values, const auto& operands) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        typename Fold::State next;
        if constexpr (kPaired) {
          next = term(values[i], Output::template apply<kCount>(operands())[i]);
        } else {
          next = term(values[i]);
        }
        state = line_.has(at, i) ? Fold::combine(state, next) : state;
      }
    });
    return fold_team<Fold, kTeam.threads, kTeam.size, Own::kStride>(state);
  }

  /// Stores what `change` makes of each element.
  template <class Change>
  __forceinline__ void store(const Change& change) const {
    for_each_item([&](const Cell& at, Values values, const auto& operands) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i] = change(values[i]);
      if (line_.exists && at.exists) output_.store(at.row, at.column, values, operands());
    });
  }

  /// Stores the one result of a line that runs along rows.
  template <class Results>
  __forceinline__ void store_one(const Results& results, Real result) const {
    if (line_.exists && Own::member() == 0) results.store(line_.group, 0, Vector<Real, 1>{result});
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

  /// `visit` gets an item's place, its values, and a function that gives the sink's operands.
  template <class Visit>
  __forceinline__ void for_each_item(const Visit& visit) const {
#pragma unroll
    for (int held = 0; held < kHeld; ++held) {
      visit(cell(held), values_[held],
            [&] { return kEarly ? operands_[kEarly ? held : 0] : fetch(cell(held)); });
    }
#pragma unroll 2
    for (int next = kHeld; next < share(); ++next) {
      visit(cell(next), load(cell(next)), [&] { return fetch(cell(next)); });
    }
  }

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

/// The quick function's error grows with the exponent, so it is large only in tiny weights.
inline float softmax_weight(float below_greatest) {
  return math::rough::exp(below_greatest);
}

inline double softmax_weight(double below_greatest) {
  return math::exp(below_greatest);
}

template <class Real>
inline Real reciprocal_of_total(Real total) {
  return kSame<Real, float> ? quick_reciprocal(static_cast<float>(total)) : 1 / total;
}

/// The fold that finds two sums at once.
template <class Real>
struct Sums {
  using State = Vector<Real, 2>;
  static State identity() { return {}; }
  static State combine(State a, State b) { return {a[0] + b[0], a[1] + b[1]}; }
};

template <LineTeam kTeam, int kHeld, bool kLog, class Input, class Output>
__forceinline__ void softmax(const Turn& turn, const Input& input, const Output& output,
                             const LineSizes& sizes) {
  using Real = typename Input::Result;
  const HeldLine<kTeam, kHeld, false, Input, Output> line(turn, input, output, sizes);
  const Real greatest = line.template fold<fold::Maximum<Real>>([](Real x) { return x; });
  const auto weight = [&](Real x) { return softmax_weight(x - greatest); };
  if constexpr (kLog) {
    // The greatest elements are counted apart, since a sum with their 1 would lose small weights.
    const auto sums = line.template fold<Sums<Real>>([&](Real x) {
      return x - greatest == 0 ? Vector<Real, 2>{1, 0} : Vector<Real, 2>{0, weight(x)};
    });
    const Real log_total = math::log1p(sums[0] - 1 + sums[1]);
    line.store([&](Real x) { return x - greatest - log_total; });
  } else {
    const Real factor = reciprocal_of_total(line.template fold<fold::Sum<Real>>(weight));
    line.store([&](Real x) { return weight(x) * factor; });
  }
}

/// The mean of `outcomes`, which are constants, with the softmax of each row as their weights.
template <LineTeam kTeam, int kHeld, class Input, class Outcomes, class Output>
__forceinline__ void expectation(const Turn& turn, const Input& input, const Outcomes& outcomes,
                                 const Output& output, const LineSizes& sizes) {
  using Real = typename Input::Result;
  const HeldLine<kTeam, kHeld, true, Input, Outcomes> line(turn, input, outcomes, sizes);
  const Real greatest = line.template fold<fold::Maximum<Real>>([](Real x) { return x; });
  const auto sums = line.template fold<Sums<Real>, true>([&](Real x, Real outcome) {
    const Real weight = softmax_weight(x - greatest);
    return Vector<Real, 2>{weight, weight * outcome};
  });
  line.store_one(output, sums[1] * reciprocal_of_total(sums[0]));
}

/// A large mean cannot be held to within a small deviation, so moments are taken about an estimate
/// of it. With `kRough` that is the first element, which saves a pass, and at worst multiplies the
/// variance's rounding error by the length of the line.
template <LineTeam kTeam, int kHeld, bool kConstants, bool kRough, class Input, class Output>
__forceinline__ void normalize(const Turn& turn, const Input& input, const Output& output,
                               const LineSizes& sizes, float epsilon) {
  using Real = typename Input::Result;
  const HeldLine<kTeam, kHeld, kConstants, Input, Output> line(turn, input, output, sizes);
  const Real share = 1 / static_cast<Real>(line.length());
  const Real estimate =
      kRough ? line.first() : share * line.template fold<fold::Sum<Real>>([](Real x) { return x; });
  const auto moments = line.template fold<Sums<Real>>(
      [&](Real x) { return Vector<Real, 2>{x - estimate, (x - estimate) * (x - estimate)}; });
  const Real rest = moments[0] * share;
  const Real variance = math::max(moments[1] * share - rest * rest, Real(0)) + epsilon;
  const Real factor =
      kSame<Real, float> ? rsqrtf(static_cast<float>(variance)) : 1 / math::sqrt(variance);
  line.store([&](Real x) { return (x - estimate - rest) * factor; });
}

}  // namespace tenon::cuda
