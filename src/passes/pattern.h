#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "graph/rewriter.h"

namespace tenon::passes {

/// Something that a graph computes: a value, or a step in the expression of the `Map` behind it.
struct Term {
  ValueId value = -1;
  /// Negative unless a `Map` produces the value.
  int instruction = -1;

  bool operator==(const Term&) const = default;
};

/// What a pattern found.
struct Match {
  std::array<Term, 4> slots;
  /// The positions of the nodes that it went through.
  std::vector<int> nodes;
};

/// A formula to look for. It matches however its operations are spread over `Map`s, and sums and
/// products match in either order.
class Pattern {
 public:
  using Test = std::function<bool(const Graph&, Term, Match&)>;
  explicit Pattern(Test test) : test_(std::make_shared<const Test>(std::move(test))) {}

  /// Any value of the graph.
  static Pattern value();
  /// A float constant in an expression: any, or this one.
  static Pattern number(std::optional<double> wanted = {});
  static Pattern unary(expr::Op op, const Pattern& x);
  static Pattern binary(expr::Op op, const Pattern& a, const Pattern& b);
  static Pattern select(const Pattern& condition, const Pattern& yes, const Pattern& no);
  static Pattern reduce(prim::Reduce::Kind kind, const Pattern& x);

  /// Also keeps what matched in a slot. All uses of one slot must find the same.
  Pattern into(int slot) const;
  /// Either pattern.
  Pattern operator|(const Pattern& other) const;

  std::optional<Match> match(const Graph& graph, ValueId value) const;

 private:
  bool test(const Graph& graph, Term term, Match& match) const {
    return (*test_)(graph, term, match);
  }

  std::shared_ptr<const Test> test_;
};

inline Pattern operator+(const Pattern& a, const Pattern& b) {
  return Pattern::binary(expr::Op::add, a, b);
}
inline Pattern operator-(const Pattern& a, const Pattern& b) {
  return Pattern::binary(expr::Op::subtract, a, b);
}
inline Pattern operator*(const Pattern& a, const Pattern& b) {
  return Pattern::binary(expr::Op::multiply, a, b);
}
inline Pattern operator/(const Pattern& a, const Pattern& b) {
  return Pattern::binary(expr::Op::divide, a, b);
}
inline Pattern pow(const Pattern& x, double exponent) {
  return Pattern::binary(expr::Op::pow, x, Pattern::number(exponent));
}
inline Pattern sqrt(const Pattern& x) {
  return Pattern::unary(expr::Op::sqrt, x);
}
inline Pattern is_nan(const Pattern& x) {
  return Pattern::unary(expr::Op::bit_not, Pattern::binary(expr::Op::equal, x, x));
}
inline Pattern mean(const Pattern& x) {
  return Pattern::reduce(prim::Reduce::Kind::mean, x);
}

/// Nodes that together are one primitive of one input.
struct Recognized {
  Primitive primitive;
  ValueId input = -1;
  std::vector<int> nodes;
};

/// Puts the primitive in the place of `last`, with the origins of all those nodes.
void replace_recognized(Rewriter& rewriter, const Node& last, Recognized found);

/// Null unless the term is part of an expression.
const expr::Instruction* instruction_of(const Graph& graph, Term term);

}  // namespace tenon::passes
