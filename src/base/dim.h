#pragma once

#include <fmt/base.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tenon/tensor.h"

namespace tenon {

/// A non-negative integer that is not known at load. Ids are unique in the process.
struct Symbol {
  int64_t id = 0;
  std::string name;

  static Symbol fresh(std::string name);
};

/// Symbols' values, by id.
using Bindings = std::unordered_map<int64_t, int64_t>;

/// An integer that may depend on symbols. It is kept in a normal form (a sum of products), so that
/// dimensions that are equal by simple algebra compare equal. A constant costs no allocation.
class Dim {
 public:
  Dim(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor)
  explicit Dim(const Symbol& symbol);

  bool is_constant() const { return terms_ == nullptr; }
  /// Throws `UnsupportedError` unless constant.
  int64_t value() const { return is_constant() ? constant_ : fail_not_constant(); }
  /// The symbol, if this is exactly one.
  std::optional<Symbol> symbol() const;
  /// Adds the ids of the symbols that this depends on.
  void collect_symbols(std::vector<int64_t>& ids) const;
  /// Replaces the symbols that are bound and keeps the others.
  Dim substitute(const Bindings& bindings) const;
  /// True only if this is provably >= 0.
  bool is_non_negative() const;
  std::string to_string() const;

  /// True only if provably equal. For "provably different", see `differ`.
  friend bool operator==(const Dim& a, const Dim& b);
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim floor_divide(const Dim& a, const Dim& b);
  friend Dim min(const Dim& a, const Dim& b);
  friend Dim max(const Dim& a, const Dim& b);

  struct Terms;

 private:
  [[noreturn]] int64_t fail_not_constant() const;

  int64_t constant_ = 0;
  std::shared_ptr<const Terms> terms_;
};

Dim floor_divide(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
/// For b > 0.
Dim ceil_divide(const Dim& a, const Dim& b);
/// The size that `a` and `b` broadcast to, given that they are equal or one of them is 1.
Dim broadcast(const Dim& a, const Dim& b);
/// True only if provably different.
bool differ(const Dim& a, const Dim& b);

using Dims = std::vector<Dim>;

Dim product(const Dims& dims);
bool is_constant(const Dims& dims);
Dims to_dims(const Shape& shape);
/// Throws `UnsupportedError` unless all are constant.
Shape to_shape(const Dims& dims);

}  // namespace tenon

/// Not `format_as`, with which a list of dimensions would print each in quotes.
template <>
struct fmt::formatter<tenon::Dim> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const tenon::Dim& dim, auto& context) const {
    return fmt::format_to(context.out(), "{}", dim.to_string());
  }
};
