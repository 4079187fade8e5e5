#pragma once

#include <map>

#include "base/fail.h"
#include "graph/fields.h"
#include "mlir/literals.h"

namespace tenon::mlir {

/// Gives the text of the attribute for any field of a primitive. A struct becomes a dictionary, a
/// vector an array, and an enumerator its name.
class AttributeWriter {
 public:
  explicit AttributeWriter(bool weights) : weights_(weights) {}

  /// "name = value" for each field, but for an optional one that is absent.
  template <class Struct>
  std::vector<std::string> entries(const Struct& x) {
    std::vector<std::string> entries;
    for_each_field(x, [&](std::string_view name, const auto& field) {
      if constexpr (requires { field.has_value(); }) {
        if (!field) return;
      }
      entries.push_back(fmt::format("{} = {}", name, text(field)));
    });
    return entries;
  }

  template <class T>
  std::string text(const T& x) {
    if constexpr (std::is_enum_v<T>) {
      return string_literal(enumerator_name(x));
    } else if constexpr (std::is_integral_v<T>) {
      return fmt::format("{}", x);
    } else {
      return fmt::format("{{{}}}", fmt::join(entries(x), ", "));
    }
  }
  template <class T>
  std::string text(const std::optional<T>& x) {
    return x ? text(*x) : "unit";
  }
  template <class T>
  std::string text(const std::vector<T>& items) {
    std::vector<std::string> texts;
    texts.reserve(items.size());
    for (const T& item : items) texts.push_back(text(item));
    return fmt::format("[{}]", fmt::join(texts, ", "));
  }
  static std::string text(const std::string& x) { return string_literal(x); }
  static std::string text(float x) { return float_literal(x) + " : f32"; }
  static std::string text(const std::vector<float>& values);
  std::string text(const Tensor& tensor) { return tensor_literal(tensor, weights_); }
  std::string text(const prim::Custom::Attributes& attributes);
  /// Its name, with "#2" and so on where several symbols have that.
  std::string text(const Symbol& symbol);
  /// A number, a symbol, or an array such as ["sum", "width", -1].
  std::string text(const Dim& dim);

 private:
  bool weights_;
  std::map<int64_t, std::string> symbols_;
  std::map<std::string, int> namesakes_;
};

}  // namespace tenon::mlir
