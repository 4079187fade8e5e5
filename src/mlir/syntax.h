#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// What MLIR's parser found, as plain data. This is all that passes between Tenon and the component
/// that links MLIR, and it needs neither of them.
namespace tenon::mlir::syntax {

struct Type {
  /// As MLIR prints it: "f32". For a type that is no ranked tensor, the whole type.
  std::string element;
  /// Absent unless it is a ranked tensor. A free dimension is negative.
  std::optional<std::vector<int64_t>> shape;
};

struct Dense {
  Type type;
  /// All elements, or one that stands for all. A boolean takes a byte.
  std::vector<std::byte> bytes;
};

/// An attribute of a kind that has no meaning here.
struct Other {
  bool is_resource = false;
};

struct Attribute;
struct Entry;
using List = std::vector<Attribute>;
using Dictionary = std::vector<Entry>;

struct Attribute {
  /// `monostate` is `unit`.
  std::variant<std::monostate, bool, int64_t, double, std::string, std::vector<float>, Dense, List,
               Dictionary, Other>
      value;
};

struct Entry {
  std::string name;
  Attribute attribute;
};

/// Values are told apart by their addresses in MLIR, which mean nothing else.
using ValueKey = const void*;

struct Value {
  ValueKey key = nullptr;
  Type type;
};

struct Operation;

/// A region of one block.
struct Region {
  std::vector<Value> arguments;
  std::vector<Operation> operations;
};

struct Operation {
  std::string name;
  /// 0 if it is not known.
  int line = 0;
  std::vector<ValueKey> operands;
  std::vector<Value> results;
  Dictionary attributes;
  std::vector<Region> regions;
};

}  // namespace tenon::mlir::syntax

/// The component's one function. It gives the module, or throws `std::runtime_error`.
extern "C" __attribute__((visibility("default"))) void tenon_parse_mlir(
    std::string_view source, tenon::mlir::syntax::Operation& module);
