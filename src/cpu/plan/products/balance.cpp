#include "cpu/plan/products/balance.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "base/thread_pool.h"

namespace tenon::cpu {
namespace {

/// Calls `work(output, channel, weight squared)` for all weights, in the order in which they lie.
template <class Work>
void for_each_square(const WeightMatrix& matrix, const Work& work) {
  const Extent& window = matrix.window;
  const auto [output_stride, input_stride, row_stride, column_stride] = matrix.filter.strides;
  const float* weights = matrix.filter.weights.values<float>().data() + matrix.filter.first;
  const auto taps = [&](int64_t output, int64_t channel) {
    const float* first = weights + output * output_stride + channel * input_stride;
    for (int64_t y = 0; y < window.height; ++y) {
      for (int64_t x = 0; x < window.width; ++x) {
        const double weight = first[y * row_stride + x * column_stride];
        work(output, channel, weight * weight);
      }
    }
  };
  const bool by_outputs = output_stride > input_stride;
  const int64_t inner = by_outputs ? window.channels : matrix.outputs;
  for (int64_t i = 0; i < (by_outputs ? matrix.outputs : window.channels); ++i) {
    for (int64_t j = 0; j < inner; ++j) taps(by_outputs ? i : j, by_outputs ? j : i);
  }
}

}  // namespace

std::vector<float> balancing_factors(const WeightMatrix& matrix) {
  // A channel's importance is the sum of its shares of the outputs' weights, so it is not small if
  // even one output depends on it.
  std::vector<double> inverses(matrix.outputs);
  for_each_square(matrix, [&](int64_t output, int64_t /*channel*/, double square) {
    inverses[output] += square;
  });
  const bool is_finite =
      std::ranges::all_of(inverses, [](double sum) { return std::isfinite(sum); });
  for (double& sum : inverses) sum = sum > 0 ? 1 / sum : 0;
  std::vector<double> shares(matrix.window.channels, is_finite ? 0 : 1);
  if (is_finite) {
    for_each_square(matrix, [&](int64_t output, int64_t channel, double square) {
      shares[channel] += square * inverses[output];
    });
  }

  constexpr int kWidestRange = 30;
  const double largest = std::ranges::max(shares);
  std::vector<float> factors(shares.size());
  for (uint32_t channel = 0; channel < factors.size(); ++channel) {
    if (shares[channel] == 0) continue;
    // After a ReLU, the products of neighbours with one sign would add up to far more than a
    // result.
    const float sign = std::popcount(channel * 0x9E3779B1U) % 2 == 0 ? 1 : -1;
    factors[channel] =
        std::ldexp(sign, -std::min(std::ilogb(largest / shares[channel]) / 2, kWidestRange));
  }
  return factors;
}

BalancedProduct::BalancedProduct(const WeightMatrix& matrix, int64_t pieces, int64_t grain)
    : Product(matrix.runs) {
  for (int64_t piece = 0; piece < pieces; ++piece)
    pieces_.push_back(part_of(matrix.window.channels, pieces, piece, grain));
}

Tensor BalancedProduct::blank_pack() const {
  const int64_t bytes = first_byte_ + total_width(panels_) * runs_ * run_bytes_;
  Tensor pack = allocate_pack(DType::f32, bytes / int64_t{sizeof(float)});
  std::memset(pack.data(), 0, first_byte_);
  return pack;
}

void BalancedProduct::fill_panels(const WeightMatrix& matrix, const Machine& machine,
                                  const Tensor& pack, const PackPiece& pack_piece) const {
  Team(machine.threads).for_each(std::ssize(panels_), [&](int64_t index, int /*member*/) {
    const Panel& panel = panels_[index];
    const Tensor plain(DType::f32, {runs_, matrix.window.channels, panel.width});
    matrix.fill(panel, static_cast<std::byte*>(plain.data()));
    const float* from = plain.values<float>().data();
    std::byte* to =
        static_cast<std::byte*>(pack.data()) + first_byte_ + panel.start * runs_ * run_bytes_;
    for (int64_t run = 0; run < runs_; ++run) {
      for (const Interval& piece : pieces_) {
        to += pack_piece(from, piece, panel.width, to);
        from += piece.size() * panel.width;
      }
    }
  });
}

}  // namespace tenon::cpu
