#include "cuda/plan/call.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "cuda/plan/expression.h"

namespace tenon::cuda {
namespace {

/// The axes that make up the views' rows, merged as far as all of them allow.
std::vector<View> row_axes(std::vector<View> views) {
  for (View& view : views) {
    view.shape.pop_back();
    view.strides.pop_back();
  }
  coalesce(views);
  return views;
}

/// The definition of a `Function` of kernels/pointwise.cuh.
std::string function_text(std::string_view name, const Pointwise& function, int axes, bool rough) {
  std::string matrices;
  std::string fetched;
  std::string loads;
  std::vector<std::string> inputs;
  for (const std::optional<View>& operand : function.operands) {
    const size_t i = inputs.size();
    inputs.push_back(operand ? fmt::format("fetched.x{}.at(index)", i) : "own");
    if (!operand) continue;
    matrices += fmt::format("  Matrix<{}, {}> x{};\n", type_name(operand->dtype), axes, i);
    fetched += fmt::format(" Packed<{}, kCount> x{};", type_name(operand->dtype), i);
    loads += fmt::format("x{}.load<kCount>(place), ", i);
  }
  return fmt::format(R"(struct {} {{
  using Result = {};
{}  template <int kCount> struct Fetched {{{} }};
  template <int kCount> __forceinline__ Fetched<kCount> fetch(const Place<{}>& place) const {{
    return {{{}}};
  }}
  template <int kCount, class Own>
  __forceinline__ static Result apply(const Fetched<kCount>& fetched, int index, Own own) {{
{}  }}
}};
)",
                     name, wide_name(function.expr.dtype()), matrices, fetched, axes, loads,
                     print_statements(function.expr, inputs, rough));
}

}  // namespace

std::string literal(std::string_view name, std::span<const int> words) {
  return fmt::format("{}{{{}}}", name, fmt::join(words, ", "));
}

std::string_view type_name(DType dtype) {
  constexpr std::array<std::string_view, 13> kNames{
      "float",    "half",    "bfloat16", "double",  "int8_t",   "uint8_t", "int16_t",
      "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t", "bool"};
  return kNames.at(static_cast<size_t>(dtype));
}

int narrow(int64_t number) {
  // Kernels round sizes up to their tiles, which must not overflow either.
  constexpr int64_t kMost = std::numeric_limits<int>::max() - (1 << 24);
  if (number > kMost || number < -kMost) {
    unsupported("a size of {} is too large for the GPU's kernels, which take at most {}", number,
                kMost);
  }
  return static_cast<int>(number);
}

Call::Call(Style style, std::string header, std::string function)
    : style_(style), header_(std::move(header)), function_(std::move(function)) {}

Call& Call::size(int64_t number) {
  arguments_.push_back(this->number(number));
  return *this;
}

Call& Call::sizes(std::string_view name, std::span<const int> words) {
  std::string text;
  for (const int word : words) text += number(word) + ", ";
  arguments_.push_back(fmt::format("{}{{{}}}", name, text));
  return *this;
}

Call& Call::real(float number) {
  arguments_.push_back(float_literal(number));
  return *this;
}

Call& Call::reads(const View& view) {
  arguments_.push_back(
      fmt::format("static_cast<const {}*>({})", type_name(view.dtype), pointer(view, false)));
  return *this;
}

Call& Call::writes(const View& view) {
  arguments_.push_back(pointer(view, true));
  return *this;
}

Call& Call::source(const Pointwise& function) {
  arguments_.push_back(matrices(function, nullptr));
  return *this;
}

Call& Call::sink(const Sink& sink) {
  arguments_.push_back(matrices(sink.function, &sink.output));
  return *this;
}

std::string Call::number(int64_t value) {
  const int word = narrow(value);
  if (style_.exact) return std::to_string(word);
  parameters_.push_back(word);
  return fmt::format("given.sizes[{}]", parameters_.size() - 1);
}

std::string Call::pointer(const View& view, bool written) {
  int64_t reach = 0;
  for (int axis = 0; axis < view.rank(); ++axis) {
    reach += std::abs(view.strides[axis]) * std::max<int64_t>(view.shape[axis] - 1, 0);
  }
  narrow(reach);
  pointers_.push_back({view, written});
  return fmt::format("static_cast<{}*>(given.pointers[{}])", type_name(view.dtype),
                     pointers_.size() - 1);
}

std::string Call::matrices(const Pointwise& function, const View* output) {
  std::vector<View> views = function.views();
  const size_t operands = views.size();
  if (output != nullptr) views.push_back(*output);
  const std::vector<View> rows = row_axes(views);
  // How many axes remain after merging depends on the sizes.
  const int axes = style_.exact ? rows[0].rank() : std::max(views[0].rank() - 1, 1);

  const auto inner_first = [&](const Shape& numbers) {
    std::string text;
    for (int axis = 0; axis < axes; ++axis) {
      text += number(axis < std::ssize(numbers) ? numbers.rbegin()[axis] : 0) + ", ";
    }
    return text;
  };
  const auto matrix = [&](size_t i) {
    const View& view = views[i];
    std::string text = "{" + pointer(view, i == operands);
    text += ", " + number(view.shape.back() == 1 ? 0 : view.strides.back());
    text += ", " + number(vector_width(view));
    return text + ", {" + inner_first(rows[i].strides) + "}}";
  };

  std::string text = "{";
  for (const int64_t size : {rows[0].size(), views[0].shape.back(), int64_t{rows[0].rank()}}) {
    text += number(size) + ", ";
  }
  text += "{" + inner_first(rows[0].shape) + "}}, {";
  for (size_t i = 0; i < operands; ++i) text += matrix(i) + ", ";
  text += "}";

  const std::string name = fmt::format("Function{}", arguments_.size());
  const bool rough = style_.rough && output != nullptr && output->dtype == DType::f16;
  definitions_ += function_text(name, function, axes, rough);
  if (output == nullptr) return fmt::format("Source<{}, {}>{{{}}}", name, axes, text);
  return fmt::format("Sink<{}, {}, {}>{{{{{}}}, {}}}", name, axes, type_name(output->dtype), text,
                     matrix(operands));
}

std::string Call::text() const {
  const auto member = [](std::string_view declaration, size_t count) {
    return count == 0 ? "" : fmt::format(" {}[{}];", declaration, count);
  };
  return fmt::format(R"(#include "pointwise.cuh"
#include "{}"
namespace tenon::cuda {{
{}struct Given {{ Turn turn;{}{} }};
extern "C" __global__ void __launch_bounds__({}, {}){} tenon_kernel(const Given given) {{
  given.turn.begin();
  {}(given.turn{}{});
}}
}}
)",
                     header_, definitions_, member("void* pointers", pointers_.size()),
                     member("int sizes", parameters_.size()), threads, resident_blocks,
                     cluster > 1 ? fmt::format(" __cluster_dims__({}, 1, 1)", cluster) : "",
                     function_, arguments_.empty() ? "" : ",\n    ",
                     fmt::join(arguments_, ",\n    "));
}

}  // namespace tenon::cuda
