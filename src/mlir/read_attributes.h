#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "base/fail.h"
#include "graph/fields.h"
#include "mlir/syntax.h"

namespace tenon::mlir {

/// The attribute's value. Throws unless it is a `T`, which `what` describes.
template <class T>
const T& expect(const syntax::Attribute& attribute, std::string_view what) {
  const T* value = std::get_if<T>(&attribute.value);
  if (value == nullptr) invalid("it must be {}", what);
  return *value;
}

template <class Enum>
Enum enumerator_called(std::string_view name) {
  constexpr auto kNames = enumerator_names<Enum>();
  const auto found = std::ranges::find(kNames, name);
  if (found == kNames.end()) invalid("'{}' is none of {}", name, fmt::join(kNames, ", "));
  return static_cast<Enum>(found - kNames.begin());
}

/// Fills in any field of a primitive from its attribute: the inverse of `AttributeWriter`.
class AttributeReader {
 public:
  /// The entries of one dictionary, all of which have to be read.
  class Entries {
   public:
    Entries(AttributeReader& reader, const syntax::Dictionary& dictionary)
        : reader_(reader), dictionary_(dictionary) {}

    /// Only an optional field may be missing.
    template <class T>
    void read(std::string_view name, T& field) {
      const auto work = [&](const syntax::Attribute& found) { reader_.read(found, field); };
      visit(name, requires { field.has_value(); }, work);
    }
    template <class Struct>
    void read_fields(Struct& x) {
      for_each_field(x, [this](std::string_view name, auto& field) { this->read(name, field); });
    }
    /// Throws if one is left, unless it belongs to a dialect, as "acme.note" does.
    void check_all_read() const;

   private:
    void visit(std::string_view name, bool is_optional,
               const std::function<void(const syntax::Attribute&)>& work);

    AttributeReader& reader_;
    const syntax::Dictionary& dictionary_;
    std::vector<std::string_view> known_;
  };

  template <class T>
  void read(const syntax::Attribute& from, T& x) {
    if constexpr (std::is_enum_v<T>) {
      x = enumerator_called<T>(expect<std::string>(from, "a string"));
    } else if constexpr (std::is_integral_v<T>) {
      const int64_t value = expect<int64_t>(from, "an integer");
      if (!std::in_range<T>(value)) invalid("{} is out of range", value);
      x = static_cast<T>(value);
    } else {
      Entries entries(*this, expect<syntax::Dictionary>(from, "a dictionary"));
      entries.read_fields(x);
      entries.check_all_read();
    }
  }
  template <class T>
  void read(const syntax::Attribute& from, std::optional<T>& x) {
    if (!std::holds_alternative<std::monostate>(from.value)) read(from, x.emplace());
  }
  template <class T>
  void read(const syntax::Attribute& from, std::vector<T>& items) {
    for (const auto& item : expect<syntax::List>(from, "an array"))
      read(item, items.emplace_back());
  }
  static void read(const syntax::Attribute& from, syntax::Attribute& x) { x = from; }
  static void read(const syntax::Attribute& from, bool& x);
  static void read(const syntax::Attribute& from, float& x);
  static void read(const syntax::Attribute& from, std::string& x);
  static void read(const syntax::Attribute& from, std::vector<float>& values);
  static void read(const syntax::Attribute& from, Tensor& tensor);
  void read(const syntax::Attribute& from, prim::Custom::Attributes& attributes);
  /// Defines the symbol.
  void read(const syntax::Attribute& from, Symbol& symbol);
  /// Its symbols must have been defined.
  void read(const syntax::Attribute& from, Dim& dim);

  /// The symbol of this name, which is defined if it is new.
  Symbol symbol(const std::string& key);
  /// Lets the name of `old` stand for another symbol from now on.
  void replace(const Symbol& old, const Symbol& replacement);

 private:
  std::map<std::string, Symbol> symbols_;
};

}  // namespace tenon::mlir
