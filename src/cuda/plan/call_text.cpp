// A call as CUDA source.

#include "base/fail.h"
#include "cuda/plan/call.h"
#include "cuda/plan/expression.h"

namespace tenon::cuda {

/// Prints a call's arguments, one after the other.
class Call::Printer {
 public:
  explicit Printer(const Call& call) : call_(call) {}

  std::string operator()(const Sizes& sizes) {
    return sizes.name.empty() ? number()
                              : fmt::format("{}{{{}}}", sizes.name, numbers(sizes.count));
  }

  std::string operator()(float number) const { return float_literal(number); }

  std::string operator()(Address /*address*/) {
    return address(next_pointer().written ? "" : "const ");
  }

  std::string operator()(const Matrices& matrices) {
    const int axes = matrices.axes;
    std::string text = "{" + numbers(3);
    text += "{" + numbers(axes) + "}}, {";
    std::vector<std::string_view> types;
    for (const bool is_read : matrices.is_read) {
      types.push_back(is_read ? type_name(next_pointer().view.dtype) : "");
      if (is_read) text += matrix(axes) + ", ";
    }
    text += "}";

    const bool rough =
        call_.style_.rough && matrices.has_output && next_pointer().view.dtype == DType::f16;
    const std::string name = define(matrices, types, rough);
    if (!matrices.has_output) return fmt::format("Source<{}, {}>{{{}}}", name, axes, text);
    const std::string_view stored = type_name(next_pointer().view.dtype);
    const std::string sink = fmt::format("Sink<{}, {}, {}>", name, axes, stored);
    text = fmt::format("{{{{{}}}, {}}}", text, matrix(axes));
    if (!matrices.has_table) return sink + text;
    const std::string_view entry = type_name(next_pointer().view.dtype);
    return fmt::format("LookingUp<{}, {}>{{{}, {}}}", sink, entry, text, address("const "));
  }

  /// Of the types that the arguments so far have named.
  const std::string& definitions() const { return definitions_; }

 private:
  const Pointer& next_pointer() const { return call_.pointers_[pointer_]; }

  std::string number() {
    const size_t index = number_++;
    return call_.style_.exact ? std::to_string(call_.numbers_[index])
                              : fmt::format("given.sizes[{}]", index);
  }

  std::string numbers(int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += number() + ", ";
    return text;
  }

  std::string address(std::string_view qualifier) {
    const std::string_view type = type_name(next_pointer().view.dtype);
    return fmt::format("static_cast<{}{}*>(given.pointers[{}])", qualifier, type, pointer_++);
  }

  std::string matrix(int axes) {
    const std::string head = "{" + address("") + ", " + numbers(2);
    return head + "{" + numbers(axes) + "}}";
  }

  /// Defines a `Function` of kernels/pointwise.cuh, and returns its name. `types` are those of the
  /// inputs that are read.
  std::string define(const Matrices& matrices, std::span<const std::string_view> types,
                     bool rough) {
    std::string members;
    std::string fetched;
    std::string loads;
    std::vector<std::string> inputs;
    for (size_t i = 0; i < types.size(); ++i) {
      inputs.push_back(matrices.is_read[i] ? fmt::format("fetched.x{}.at(index)", i) : "own");
      if (!matrices.is_read[i]) continue;
      members += fmt::format("  Matrix<{}, {}> x{};\n", types[i], matrices.axes, i);
      fetched += fmt::format(" Packed<{}, kCount> x{};", types[i], i);
      loads += fmt::format("x{}.load<kCount>(place), ", i);
    }
    std::string name = fmt::format("Function{}", functions_++);
    definitions_ +=
        fmt::format(R"(struct {} {{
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
                    name, wide_name(matrices.expr.dtype()), members, fetched, matrices.axes, loads,
                    print_statements(matrices.expr, inputs, rough));
    return name;
  }

  const Call& call_;
  size_t number_ = 0;
  size_t pointer_ = 0;
  int functions_ = 0;
  std::string definitions_;
};

std::string literal(std::string_view name, std::span<const int> words) {
  return fmt::format("{}{{{}}}", name, fmt::join(words, ", "));
}

std::string_view type_name(DType dtype) {
  constexpr std::array<std::string_view, 13> kNames{
      "float",    "half",    "bfloat16", "double",  "int8_t",   "uint8_t", "int16_t",
      "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t", "bool"};
  return kNames.at(static_cast<size_t>(dtype));
}

std::string Call::text() const {
  Printer printer(*this);
  std::string arguments;
  for (const Argument& argument : arguments_)
    arguments += ",\n    " + std::visit(printer, argument);
  const auto member = [](std::string_view declaration, size_t count) {
    return count == 0 ? "" : fmt::format(" {}[{}];", declaration, count);
  };
  return fmt::format(R"(#include "pointwise.cuh"
#include "{}"
namespace tenon::cuda {{
{}struct Given {{ Turn turn;{}{} }};
extern "C" __global__ void __launch_bounds__({}, {}){} tenon_kernel(const Given given) {{
  {}(given.turn{});
}}
}}
)",
                     header_, printer.definitions(), member("void* pointers", pointers_.size()),
                     member("int sizes", parameters().size()), threads, resident_blocks,
                     cluster > 1 ? fmt::format(" __cluster_dims__({}, 1, 1)", cluster) : "",
                     function_, arguments);
}

}  // namespace tenon::cuda
