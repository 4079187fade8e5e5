#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/error.h"
#include "tenon/op/abi.h"

namespace tenon::op {

/// A node's attributes, for the length of the call that was given them. Reading one as a kind that
/// it is not throws, and so does reading an absent one that has no fallback.
class Attributes {
 public:
  explicit Attributes(const TenonAttributes& given)
      : entries_(given.entries, static_cast<size_t>(given.count)) {}

  std::span<const TenonAttribute* const> entries() const { return entries_; }
  bool has(std::string_view name) const { return find(name) != nullptr; }

  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const {
    if (fallback && !has(name)) return *fallback;
    return values<int64_t>(name, TENON_ATTRIBUTE_INTEGER, "an integer")[0];
  }
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  float real(std::string_view name, std::optional<float> fallback = {}) const {
    if (fallback && !has(name)) return *fallback;
    return values<float>(name, TENON_ATTRIBUTE_REAL, "a float")[0];
  }
  std::string text(std::string_view name, std::optional<std::string> fallback = {}) const {
    return list<char>(name, TENON_ATTRIBUTE_TEXT, "a string", std::move(fallback));
  }
  std::vector<int64_t> integers(std::string_view name,
                                std::optional<std::vector<int64_t>> fallback = {}) const {
    return list<int64_t>(name, TENON_ATTRIBUTE_INTEGERS, "a list of integers", std::move(fallback));
  }
  std::vector<float> reals(std::string_view name,
                           std::optional<std::vector<float>> fallback = {}) const {
    return list<float>(name, TENON_ATTRIBUTE_REALS, "a list of floats", std::move(fallback));
  }
  const TenonTensor& tensor(std::string_view name) const {
    return values<TenonTensor>(name, TENON_ATTRIBUTE_TENSOR, "a tensor")[0];
  }

  /// The meaning of a text that must be one of `choices`. The first is the default.
  template <class T>
  T choice(std::string_view name,
           std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::string given = text(name, std::string(choices.begin()->first));
    std::string known;
    for (const auto& [word, meaning] : choices) {
      if (word == given) return meaning;
      known.append(known.empty() ? "" : ", ").append(word);
    }
    fail(name, "is '" + given + "', but must be one of: " + known);
  }

 private:
  [[noreturn]] static void fail(std::string_view name, const std::string& problem) {
    throw InvalidError("the attribute '" + std::string(name) + "' " + problem);
  }

  const TenonAttribute* find(std::string_view name) const {
    for (const TenonAttribute* entry : entries_) {
      if (name == entry->name) return entry;
    }
    return nullptr;
  }

  template <class T>
  std::span<const T> values(std::string_view name, int32_t kind, const char* wanted) const {
    const TenonAttribute* entry = find(name);
    if (entry == nullptr) fail(name, "is missing");
    if (entry->kind != kind) fail(name, std::string("must be ") + wanted);
    return {static_cast<const T*>(entry->values), static_cast<size_t>(entry->count)};
  }

  template <class T, class List>
  List list(std::string_view name, int32_t kind, const char* wanted,
            std::optional<List> fallback) const {
    if (fallback && !has(name)) return *std::move(fallback);
    const std::span<const T> given = values<T>(name, kind, wanted);
    return List(given.begin(), given.end());
  }

  std::span<const TenonAttribute* const> entries_;
};

}  // namespace tenon::op
