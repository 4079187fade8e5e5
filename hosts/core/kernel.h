#pragma once

#include "core/lookup.h"
#include "core/operands.h"
#include "plugin/launch.h"

namespace tenon::hosts {

/// A portable or native operator, initialised for a site.
class Kernel {
 public:
  explicit Kernel(const Site& site);

  const Operands& operands() const { return operands_; }
  /// Validates again, with these shapes of the inputs, and configures.
  std::shared_ptr<const plugin::Launch> configure(std::span<const Shape> shapes) const;
  std::vector<std::byte> save() const { return custom_.kernel->save(); }

 private:
  Operands operands_;
  prim::Custom custom_;
};

std::unique_ptr<const Node> make_kernel_node(const Site& site);

}  // namespace tenon::hosts
