#include "passes/pattern.h"

#include <algorithm>

#include "passes/queries.h"

namespace tenon::passes {
namespace {

using expr::Op;

Term term_of(const Graph& graph, ValueId value) {
  const Node* map = produced_by<prim::Map>(graph, value);
  return {value, map ? static_cast<int>(map->as<prim::Map>()->expr.code.size()) - 1 : -1};
}

/// An operand of an operation. An input of the expression leads on to the value that it reads.
Term operand_of(const Graph& graph, Term term, int index) {
  const Term operand{term.value, instruction_of(graph, term)->operands[index]};
  const expr::Instruction& instruction = *instruction_of(graph, operand);
  if (instruction.op != Op::input) return operand;
  return term_of(graph, graph.producer(term.value)->inputs[instruction.integer]);
}

/// Whether the term applies `op`. If so, its node becomes part of the match.
bool enter(const Graph& graph, Term term, Op op, Match& match) {
  const expr::Instruction* instruction = instruction_of(graph, term);
  if (instruction == nullptr || instruction->op != op) return false;
  match.nodes.push_back(graph.values[term.value].producer);
  return true;
}

}  // namespace

const expr::Instruction* instruction_of(const Graph& graph, Term term) {
  if (term.instruction < 0) return nullptr;
  return &graph.producer(term.value)->as<prim::Map>()->expr.code[term.instruction];
}

void replace_recognized(Rewriter& rewriter, const Node& last, Recognized found) {
  std::ranges::sort(found.nodes);
  rewriter.builder().set_origins({});
  for (const int position : found.nodes) rewriter.absorb(rewriter.old().nodes[position]);
  rewriter.replace(last, std::move(found.primitive), {rewriter.translate(found.input)});
}

Pattern Pattern::value() {
  return Pattern([](const Graph& graph, Term term, Match& /*match*/) {
    return term == term_of(graph, term.value);
  });
}

Pattern Pattern::number(std::optional<double> wanted) {
  return Pattern([=](const Graph& graph, Term term, Match& match) {
    if (!enter(graph, term, Op::constant, match)) return false;
    const expr::Instruction& constant = *instruction_of(graph, term);
    return is_float(constant.dtype) && (!wanted || constant.real == *wanted);
  });
}

Pattern Pattern::unary(Op op, const Pattern& x) {
  return Pattern([=](const Graph& graph, Term term, Match& match) {
    return enter(graph, term, op, match) && x.test(graph, operand_of(graph, term, 0), match);
  });
}

Pattern Pattern::binary(Op op, const Pattern& a, const Pattern& b) {
  const auto ordered = [op](const Pattern& first, const Pattern& second) {
    return Pattern([=](const Graph& graph, Term term, Match& match) {
      return enter(graph, term, op, match) &&
             first.test(graph, operand_of(graph, term, 0), match) &&
             second.test(graph, operand_of(graph, term, 1), match);
    });
  };
  return op == Op::add || op == Op::multiply ? ordered(a, b) | ordered(b, a) : ordered(a, b);
}

Pattern Pattern::select(const Pattern& condition, const Pattern& yes, const Pattern& no) {
  return Pattern([=](const Graph& graph, Term term, Match& match) {
    return enter(graph, term, Op::select, match) &&
           condition.test(graph, operand_of(graph, term, 0), match) &&
           yes.test(graph, operand_of(graph, term, 1), match) &&
           no.test(graph, operand_of(graph, term, 2), match);
  });
}

Pattern Pattern::reduce(prim::Reduce::Kind kind, const Pattern& x) {
  return Pattern([=](const Graph& graph, Term term, Match& match) {
    const Node* node = produced_by<prim::Reduce>(graph, term.value);
    if (node == nullptr || node->as<prim::Reduce>()->kind != kind) return false;
    match.nodes.push_back(graph.values[term.value].producer);
    return x.test(graph, term_of(graph, node->inputs[0]), match);
  });
}

Pattern Pattern::into(int slot) const {
  return Pattern([slot, inner = *this](const Graph& graph, Term term, Match& match) {
    if (match.slots[slot].value >= 0) return match.slots[slot] == term;
    match.slots[slot] = term;
    return inner.test(graph, term, match);
  });
}

Pattern Pattern::operator|(const Pattern& other) const {
  return Pattern([first = *this, other](const Graph& graph, Term term, Match& match) {
    const Match before = match;
    if (first.test(graph, term, match)) return true;
    match = before;
    return other.test(graph, term, match);
  });
}

std::optional<Match> Pattern::match(const Graph& graph, ValueId value) const {
  Match match;
  if (!test(graph, term_of(graph, value), match)) return std::nullopt;
  return match;
}

}  // namespace tenon::passes
