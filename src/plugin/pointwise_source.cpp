#include "tenon/pointwise_source.h"

#include <bit>
#include <cmath>

#include "base/fail.h"
#include "plugin/trace.h"

namespace tenon {
namespace {

using Attribute = NodeDescription::Attribute;

std::string literal(std::string_view text) {
  std::string result = "std::string(\"";
  for (const unsigned char letter : text) {
    const bool plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    result += plain ? std::string(1, letter) : fmt::format("\\{:03o}", letter);
  }
  return result + fmt::format("\", {})", text.size());
}

std::string literal(int64_t value) {
  return fmt::format("static_cast<int64_t>({}ULL)", value);
}

std::string literal(double value) {
  if (std::isfinite(value)) return fmt::format("{:#}", value);
  return fmt::format("std::bit_cast<double>({}ULL)", std::bit_cast<uint64_t>(value));
}

std::string literal(float value) {
  return fmt::format("static_cast<float>({})", literal(double{value}));
}

template <class T>
std::string literal(const std::vector<T>& values) {
  std::string items;
  for (const T value : values) items += literal(value) + ", ";
  return fmt::format("std::vector<{}>({{{}}})", std::is_same_v<T, float> ? "float" : "int64_t",
                     items);
}

std::string literal(const Tensor& /*tensor*/) {
  unsupported("an attribute that is a tensor cannot be saved");
}

std::string literal(DType dtype) {
  return fmt::format("tenon::DType{{{}}} /* {} */", static_cast<int>(dtype), name_of(dtype));
}

std::string literal_of(const Attribute& value) {
  return std::visit([](const auto& held) { return literal(held); }, value);
}

/// Whether a node's attribute is `wanted`, or is left at its default if that is absent.
std::string condition(const std::string& name, const std::optional<Attribute>& fallback,
                      std::optional<Attribute> wanted) {
  constexpr std::array kReaders{"integer", "real", "text", "integers", "reals", "tensor"};
  const std::string has = fmt::format("given.has({})", literal(name));
  if (!wanted) wanted = fallback;
  if (!wanted) return "!" + has;
  const bool is_default = fallback && literal_of(*fallback) == literal_of(*wanted);
  return fmt::format("({} ? given.{}({}) == {} : {})", has, kReaders[wanted->index()],
                     literal(name), literal_of(*wanted), is_default);
}

std::string condition(const PointwiseCase& wanted, AttributeDefaults defaults) {
  std::vector<std::string> tests{fmt::format("x.size() == {}", wanted.inputs.size())};
  for (size_t index = 0; index < wanted.inputs.size(); ++index) {
    tests.push_back(fmt::format("x[{}].dtype() == {}", index, literal(wanted.inputs[index])));
  }
  for (const auto& [name, value] : wanted.attributes) {
    tests.push_back(condition(name, defaults[name], value));
    defaults.erase(name);
  }
  for (const auto& [name, fallback] : defaults) tests.push_back(condition(name, fallback, {}));
  return fmt::format("{}", fmt::join(tests, " &&\n      "));
}

std::string value_of(const expr::Instruction& instruction) {
  const auto& [op, dtype, operands, integer, real] = instruction;
  if (op == expr::Op::input) return fmt::format("x[{}]", integer);
  if (op == expr::Op::cast) return fmt::format("t{}.cast({})", operands[0], literal(dtype));
  if (op == expr::Op::constant) {
    return fmt::format("Traced({}).cast({})", is_float(dtype) ? literal(real) : literal(integer),
                       literal(dtype));
  }
  return fmt::format("Traced::apply({} /* {} */, {{t{}}})", plugin::to_operation(op), name_of(op),
                     fmt::join(std::span(operands).first(arity(op)), ", t"));
}

}  // namespace

std::string to_source(const op::Definition& definition, std::span<const PointwiseCase> cases,
                      const AttributeDefaults& defaults) {
  if (cases.empty()) invalid("an operator must be saved for at least one case");
  std::string body;
  for (const PointwiseCase& each : cases) {
    const expr::Expr expr = plugin::to_expr(*definition, each.inputs, each.attributes);
    body += fmt::format("  if ({}) {{\n", condition(each, defaults));
    for (size_t index = 0; index < expr.code.size(); ++index) {
      body += fmt::format("    const Traced t{} = {};\n", index, value_of(expr.code[index]));
    }
    body += fmt::format("    return t{};\n  }}\n", expr.code.size() - 1);
  }
  return fmt::format(R"(// A pointwise operator, as Tenon recorded it.

#include <tenon/op/pointwise.h>

#include <bit>

using tenon::op::Traced;

static Traced replay(std::span<const Traced> x, [[maybe_unused]] const tenon::op::Attributes& given) {{
{}  tenon::op::decline("it was not saved for these input types and attributes");
}}

TENON_DEFINE(tenon::op::variadic_pointwise({}, {}, replay, {{{}, {}}}));
)",
                     body, literal(definition->domain), literal(definition->name),
                     definition->version, definition->replaces_builtin != 0);
}

}  // namespace tenon
