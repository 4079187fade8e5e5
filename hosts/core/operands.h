#pragma once

#include <map>

#include "core/node.h"
#include "plugin/signature.h"

namespace tenon::hosts {

/// A site's inputs as Tenon types them, with a symbol for each dimension that is not fixed.
class Operands {
 public:
  explicit Operands(std::span<const Input> inputs);

  const std::vector<plugin::Operand>& list() const { return list_; }
  /// The same with these shapes. Throws unless they fit.
  Operands with_shapes(std::span<const Shape> shapes) const;
  /// A shape rule's answer for `list`, in a form that needs no symbols.
  Outputs express(const plugin::Signature& signature) const;

 private:
  std::vector<plugin::Operand> list_;
  /// What each symbol stands for, by its id.
  std::map<int64_t, Formula> meanings_;
};

}  // namespace tenon::hosts
