#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/error.h"
#include "tenon/op/tensor.h"

namespace tenon::op {

/// A node's attributes, for the length of the call that was given them. Reading one as a kind that
/// it is not throws, and so does reading an absent one that has no fallback.
class Attributes {
 public:
  explicit Attributes(const TenonAttributes& given)
      : entries_(given.entries, static_cast<size_t>(given.count)), given_(&given) {}

  /// Inside another runtime, some may be found only by name.
  std::span<const TenonAttribute* const> entries() const { return entries_; }
  bool has(std::string_view name) const { return find(name) != nullptr; }

  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const {
    if (fallback && !has(name)) return *fallback;
    return values<int64_t>(name, TENON_ATTRIBUTE_INTEGER)[0];
  }
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  float real(std::string_view name, std::optional<float> fallback = {}) const {
    if (fallback && !has(name)) return *fallback;
    return values<float>(name, TENON_ATTRIBUTE_REAL)[0];
  }
  std::string text(std::string_view name, std::optional<std::string> fallback = {}) const {
    return list<char>(name, TENON_ATTRIBUTE_TEXT, std::move(fallback));
  }
  std::vector<int64_t> integers(std::string_view name,
                                std::optional<std::vector<int64_t>> fallback = {}) const {
    return list<int64_t>(name, TENON_ATTRIBUTE_INTEGERS, std::move(fallback));
  }
  std::vector<float> reals(std::string_view name,
                           std::optional<std::vector<float>> fallback = {}) const {
    return list<float>(name, TENON_ATTRIBUTE_REALS, std::move(fallback));
  }
  Tensor tensor(std::string_view name) const {
    return Tensor(values<TenonTensor>(name, TENON_ATTRIBUTE_TENSOR)[0]);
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
    fail(name, "is \"" + given + "\", but must be one of " + known);
  }

 private:
  [[noreturn]] static void fail(std::string_view name, const std::string& problem) {
    throw InvalidError("the attribute '" + std::string(name) + "' " + problem);
  }

  static std::string text_of(int32_t kind) {
    switch (kind) {
      case TENON_ATTRIBUTE_INTEGER: return "an integer";
      case TENON_ATTRIBUTE_REAL: return "a float";
      case TENON_ATTRIBUTE_TEXT: return "a string";
      case TENON_ATTRIBUTE_INTEGERS: return "a list of integers";
      case TENON_ATTRIBUTE_REALS: return "a list of floats";
      case TENON_ATTRIBUTE_TENSOR: return "a tensor";
      default: return "of another kind";
    }
  }

  const TenonAttribute* find(std::string_view name, int32_t kind = -1) const {
    for (const TenonAttribute* entry : entries_) {
      if (name == entry->name) return entry;
    }
    const TenonAttribute* found = nullptr;
    if (given_->struct_size >= sizeof *given_ && given_->find != nullptr) {
      detail::call(given_->find, given_->host, std::string(name).c_str(), kind, &found);
    }
    return found;
  }

  template <class T>
  std::span<const T> values(std::string_view name, int32_t kind) const {
    const TenonAttribute* entry = find(name, kind);
    if (entry == nullptr) fail(name, "is missing");
    if (entry->kind != kind)
      fail(name, "must be " + text_of(kind) + ", but is " + text_of(entry->kind));
    return {static_cast<const T*>(entry->values), static_cast<size_t>(entry->count)};
  }

  template <class T, class List>
  List list(std::string_view name, int32_t kind, std::optional<List> fallback) const {
    if (fallback && !has(name)) return *std::move(fallback);
    const std::span<const T> given = values<T>(name, kind);
    return List(given.begin(), given.end());
  }

  std::span<const TenonAttribute* const> entries_;
  const TenonAttributes* given_;
};

}  // namespace tenon::op
