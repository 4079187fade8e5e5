#pragma once

#include "plugin/launch.h"
#include "tenon/op/module.h"

namespace tenon::plugin {

/// A kernel, initialised for one node. It must be owned by a `shared_ptr`.
class Instance final : public CustomKernel, public std::enable_shared_from_this<Instance> {
 public:
  /// Validates, and initialises afresh or from `state`.
  Instance(op::Definition definition, prim::Custom::Attributes attributes,
           std::vector<Operand> operands, std::optional<std::span<const std::byte>> state = {},
           Device device = {});

  /// For the operands that it was made with, whose dimensions may be symbols.
  const Signature& signature() const { return signature_; }

  const op::Definition& definition() const { return definition_; }

  Device device() const override { return device_; }
  std::shared_ptr<const Configured> configure(const prim::Custom& custom,
                                              std::span<const Type* const> inputs) const override;
  std::vector<Tensor> evaluate(const prim::Custom& custom, std::span<const Type* const> types,
                               std::span<const Tensor> inputs, const Queue& queue) const override;
  std::vector<std::byte> save() const override;

 private:
  /// Validates again, on constant dimensions, and configures.
  std::shared_ptr<const Launch> launch(const prim::Custom& custom,
                                       std::span<const Type* const> inputs) const;

  op::Definition definition_;
  prim::Custom::Attributes attributes_;
  AttributeTable table_;
  std::vector<Operand> operands_;
  Device device_;
  Signature signature_;
  /// Last, so that it is destroyed while its library is open.
  std::shared_ptr<void> instance_;
};

/// Throws unless `signature` has these layouts and, wherever both are known, these stored results.
/// A plan would otherwise give the kernel buffers of other sizes than it expects.
void check_agrees(const Signature& signature, const prim::Custom& custom);

}  // namespace tenon::plugin
