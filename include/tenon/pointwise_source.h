#pragma once

#include "tenon/node_description.h"
#include "tenon/op/module.h"

namespace tenon {

/// A kind of node for which a pointwise operator is recorded.
struct PointwiseCase {
  std::vector<DType> inputs;
  NodeDescription::Attributes attributes;
};

/// The attributes that an operator reads, each with its default if it has one.
using AttributeDefaults = std::map<std::string, std::optional<NodeDescription::Attribute>>;

/// The C++ source of a plugin that does what a pointwise operator does in each of these cases, and
/// declines all other nodes. This is how one that is written in Python leaves its process.
TENON_API std::string to_source(const op::Definition& definition,
                                std::span<const PointwiseCase> cases,
                                const AttributeDefaults& defaults = {});

}  // namespace tenon
