#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/fail.h"
#include "tenon/tensor.h"

namespace tenon::ops {

struct Body;

using Integers = std::vector<int64_t>;
using Reals = std::vector<float>;
using Texts = std::vector<std::string>;
using Subgraph = std::shared_ptr<const Body>;

/// Inside a function: stands for the attribute of this name on the node that called it.
struct Reference {
  std::string name;
};

/// An attribute of a kind that no operator reads, such as a list of graphs.
struct Opaque {};

using Attribute = std::variant<int64_t, float, std::string, Integers, Reals, Tensor, Subgraph,
                               Reference, Opaque, Texts>;

/// A node's attributes. Reading one as a kind that it is not throws, and so does reading an absent
/// one that has no fallback.
class Attributes {
 public:
  using Entries = std::map<std::string, Attribute, std::less<>>;

  Attributes() = default;
  explicit Attributes(Entries entries) : entries_(std::move(entries)) {}

  const Entries& entries() const { return entries_; }
  bool has(std::string_view name) const { return entries_.contains(name); }

  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const;
  float real(std::string_view name, std::optional<float> fallback = {}) const;
  std::string text(std::string_view name, std::optional<std::string> fallback = {}) const;
  Integers integers(std::string_view name, std::optional<Integers> fallback = {}) const;
  Reals reals(std::string_view name) const;
  Texts texts(std::string_view name) const;
  Tensor tensor(std::string_view name) const;
  Subgraph subgraph(std::string_view name) const;
  /// An integer that holds one of ONNX's codes for element types. Zero counts as absent.
  DType dtype(std::string_view name, std::optional<DType> fallback = {}) const;

  /// The meaning of a text that must be one of `choices`. The first is the default.
  template <class T>
  T choice(std::string_view name,
           std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::string given = text(name, std::string(choices.begin()->first));
    std::vector<std::string_view> known;
    for (const auto& [word, meaning] : choices) {
      if (word == given) return meaning;
      known.push_back(word);
    }
    fail_choice(name, given, known);
  }

 private:
  template <class T>
  T get(std::string_view name, std::optional<T> fallback) const;
  [[noreturn]] static void fail_choice(std::string_view name, std::string_view given,
                                       const std::vector<std::string_view>& known);

  Entries entries_;
};

}  // namespace tenon::ops
