#include <algorithm>
#include <cctype>

#include "ops/registry.h"
#include "ops/standard/dots.h"

namespace tenon::ops {
namespace {

/// One character per axis. An ellipsis becomes characters that come before all letters, counted
/// from its end, so that ellipses of different lengths line up as in broadcasting.
using Labels = std::string;

constexpr char kLastEllipsisLabel = 'A' - 1;

struct Term {
  Array values;
  Labels labels;

  bool has(char label) const { return labels.find(label) != Labels::npos; }
  int axis_of(char label) const { return static_cast<int>(labels.find(label)); }
  Dim size_of(char label) const { return values.dim(axis_of(label)); }
};

/// Those of `labels` that are, or are not, among `others`.
Labels filter(Labels labels, const Labels& others, bool among) {
  std::erase_if(labels, [&](char label) { return (others.find(label) != Labels::npos) != among; });
  return labels;
}

Labels ellipsis_labels(int count) {
  if (count < 0 || count >= kLastEllipsisLabel) {
    invalid("the equation does not fit the inputs' ranks");
  }
  Labels labels;
  for (int i = count - 1; i >= 0; --i) labels += static_cast<char>(kLastEllipsisLabel - i);
  return labels;
}

Labels parse_labels(std::string text, int ellipsis_length) {
  const size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  if (!std::ranges::all_of(text, [](unsigned char label) { return std::isalpha(label) != 0; })) {
    invalid("{:?} in the equation is not a list of letters", text);
  }
  return dots == std::string::npos ? text : text.insert(dots, ellipsis_labels(ellipsis_length));
}

Array arrange(const Term& term, const Labels& order) {
  Axes axes;
  for (const char label : order) axes.push_back(term.axis_of(label));
  return transpose(term.values, std::move(axes));
}

/// Where a label is repeated, keeps the elements whose indices along those axes are equal.
Term take_diagonals(Term term) {
  for (const char label : Labels(term.labels)) {
    const int first = term.axis_of(label);
    const auto last = static_cast<int>(term.labels.rfind(label));
    if (first == last) continue;
    const Dim size = term.values.dim(first);
    const int end = term.values.rank() - 1;
    const Array moved = move_axis(move_axis(term.values, last, end), first, end);
    Dims shape = moved.shape();
    shape.pop_back();
    shape.back() = size * size;
    const Array indices = map([](auto index, auto side) { return index * (side + 1); },
                              iota(moved.builder(), size), scalar(moved.builder(), size));
    term.values = emit(prim::Gather{prim::Gather::Kind::slices, end - 1},
                       {reshape(moved, std::move(shape)), indices});
    term.labels.erase(last, 1).erase(first, 1) += label;
  }
  return term;
}

/// Sums over the axes that are not `needed`.
Term sum_others(const Term& term, const Labels& needed) {
  Axes axes;
  for (const char label : filter(term.labels, needed, false)) axes.push_back(term.axis_of(label));
  if (axes.empty()) return term;
  const Array sum = emit(prim::Reduce{prim::Reduce::Kind::sum, axes}, {term.values});
  return {squeeze(sum, axes), filter(term.labels, needed, true)};
}

Dims sizes_of(const Term& term, const Labels& labels) {
  Dims sizes;
  for (const char label : labels) sizes.push_back(term.size_of(label));
  return sizes;
}

/// [batch..., rows, columns], where rows and columns each gather any number of axes.
Array as_matrices(const Term& term, const Labels& batch, const Labels& rows,
                  const Labels& columns) {
  Dims shape = sizes_of(term, batch);
  shape.push_back(product(sizes_of(term, rows)));
  shape.push_back(product(sizes_of(term, columns)));
  return reshape(arrange(term, batch + rows + columns), std::move(shape));
}

Term contract(Term a, Term b, const Labels& needed) {
  a = sum_others(a, needed + b.labels);
  b = sum_others(b, needed + a.labels);
  const Labels shared = filter(a.labels, b.labels, true);
  const Labels batch = filter(shared, needed, true);
  const Labels inner = filter(shared, needed, false);
  const Labels rows = filter(a.labels, shared, false);
  const Labels columns = filter(b.labels, shared, false);

  const Array result =
      matmul({as_matrices(a, batch, rows, inner)}, {as_matrices(b, batch, inner, columns)});
  Dims shape = result.shape();
  shape.resize(batch.size());
  std::ranges::move(sizes_of(a, rows), std::back_inserter(shape));
  std::ranges::move(sizes_of(b, columns), std::back_inserter(shape));
  return {reshape(result, std::move(shape)), batch + rows + columns};
}

std::vector<Term> parse_terms(const std::string& text, const Arrays& inputs) {
  if (std::ranges::count(text, ',') + 1 != std::ssize(inputs)) {
    invalid("the equation's terms {:?} do not match the {} inputs", text, inputs.size());
  }
  std::vector<Term> terms;
  size_t start = 0;
  for (const Array& input : inputs) {
    const std::string term = text.substr(start, text.find(',', start) - start);
    start += term.size() + 1;
    terms.push_back(
        {input, parse_labels(term, input.rank() - (static_cast<int>(term.size()) - 3))});
    if (std::ssize(terms.back().labels) != input.rank()) {
      invalid("the term {:?} does not fit the shape {}", term, input.shape());
    }
  }
  return terms;
}

/// `used` has the labels of all terms. Without `text`, the output has the ellipsis and then the
/// letters that occur once, in order.
Labels parse_output(const std::optional<std::string>& text, Labels used) {
  std::ranges::sort(used);
  const int ellipsis_length = used.empty() ? 0 : std::max(kLastEllipsisLabel + 1 - used.front(), 0);
  if (!text) {
    Labels output = ellipsis_labels(ellipsis_length);
    for (const char label : used) {
      if (label > kLastEllipsisLabel && std::ranges::count(used, label) == 1) output += label;
    }
    return output;
  }
  Labels output = parse_labels(*text, ellipsis_length);
  for (const char label : output) {
    if (std::ranges::count(output, label) > 1 || used.find(label) == Labels::npos) {
      invalid("the output {:?} repeats a letter, or has one that no input has", *text);
    }
  }
  return output;
}

Array einsum(const Context& node) {
  std::string equation = node.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<Term> terms = parse_terms(equation.substr(0, arrow), node.inputs());
  const auto labels_from = [&](size_t first) {
    Labels labels;
    for (size_t i = first; i < terms.size(); ++i) labels += terms[i].labels;
    return labels;
  };
  const Labels output = parse_output(
      arrow == std::string::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)),
      labels_from(0));

  Term result = take_diagonals(terms[0]);
  for (size_t i = 1; i < terms.size(); ++i) {
    result = contract(result, take_diagonals(terms[i]), output + labels_from(i + 1));
  }
  return arrange(sum_others(result, output), output);
}

TENON_OPERATOR(kOnnx, "Einsum", 12, einsum);

}  // namespace
}  // namespace tenon::ops
