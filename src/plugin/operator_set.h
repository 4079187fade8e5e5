#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tenon/op/module.h"
#include "tenon/tensor.h"

namespace tenon::plugin {

/// The operators that the caller gives to one engine, on top of the built-in ones. A definition
/// keeps its library loaded.
class OperatorSet {
 public:
  struct Entry {
    op::Definition definition;
    /// For errors: "the plugin 'libacme.so'" or "the program".
    std::string source;
  };

  OperatorSet() = default;
  /// Opens the libraries. Throws if one is no plugin, or if two operators have the same domain,
  /// name and version. Naming one library twice is no clash.
  OperatorSet(std::span<const std::filesystem::path> libraries,
              std::span<const op::Definition> definitions, Device device = {});

  /// The newest definition that is no newer than `version`, or null.
  op::Definition find(std::string_view domain, std::string_view name, int64_t version) const;
  const std::vector<Entry>& entries() const { return entries_; }
  /// Where the engine runs their kernels.
  Device device() const { return device_; }

 private:
  void add(op::Definition definition, const std::string& source);

  std::vector<Entry> entries_;
  Device device_;
};

/// The operator's domain, which is "" for ONNX's own however the author spelled it.
std::string_view domain_of(const TenonOperator& definition);

/// Text such as "Conv" or "com.acme::Warp".
std::string full_name(const TenonOperator& definition);

}  // namespace tenon::plugin
