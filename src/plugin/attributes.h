#pragma once

#include <deque>

#include "graph/primitives.h"
#include "tenon/op/abi.h"

namespace tenon::plugin {

/// Attributes as the C interface shows them. It points into `attributes`.
class AttributeTable {
 public:
  explicit AttributeTable(const prim::Custom::Attributes& attributes);
  AttributeTable(const AttributeTable&) = delete;
  AttributeTable& operator=(const AttributeTable&) = delete;

  const TenonAttributes* get() const { return &table_; }

 private:
  std::deque<TenonTensor> tensors_;
  std::deque<TenonAttribute> entries_;
  std::vector<const TenonAttribute*> pointers_;
  TenonAttributes table_{};
};

}  // namespace tenon::plugin
