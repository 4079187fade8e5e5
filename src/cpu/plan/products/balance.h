#pragma once

#include "cpu/plan/products/product.h"

namespace tenon::cpu {

/// For each input channel, 0 or a power of two of either sign, up to 1, by which to multiply its
/// values and divide its weights. That moves its importance from the weights to the values, so that
/// a channel of large values and small weights does not drown the others.
std::vector<float> balancing_factors(const WeightMatrix& matrix);

/// A product that scales each piece of each run by itself, after those factors.
class BalancedProduct : public Product {
 protected:
  BalancedProduct(const WeightMatrix& matrix, int64_t pieces, int64_t grain);

  /// Floats for all of the pack, of which those before the panels are 0.
  Tensor blank_pack() const;
  /// Packs [piece][width] floats, and returns the bytes that it wrote.
  using PackPiece =
      std::function<int64_t(const float* from, Interval piece, int64_t width, std::byte* to)>;
  void fill_panels(const WeightMatrix& matrix, const Machine& machine, const Tensor& pack,
                   const PackPiece& pack_piece) const;

  /// Parts of a run whose weights stay in L1.
  std::vector<Interval> pieces_;
};

}  // namespace tenon::cpu
