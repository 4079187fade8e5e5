#include <cmath>
#include <cstring>

#include "base/memory.h"
#include "cpu/kernels/round_rows.h"
#include "cpu/plan/products/balance.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);
constexpr int64_t kShortBytes = sizeof(int16_t);

/// A piece's weights take half of L1. Shorter pieces also keep more bits of each value.
int64_t count_pieces(int64_t depth, const Machine& machine) {
  const int64_t row_bytes = kShortBytes * dot_kernels().best_vectors * machine.lanes;
  return divide_up(depth, std::max<int64_t>(4 * machine.lanes, machine.l1_bytes / 2 / row_bytes));
}

/// The bytes of a column in one piece: its scale, and pairs of weights.
constexpr int64_t column_bytes(int64_t depth) {
  return kFloatBytes + round_up(depth, 2) * kShortBytes;
}

/// From [depth][width] to the scales and then the rounded weights, for rows that get `factors`.
void round_columns(const float* weights, int64_t depth, int64_t width, const float* factors,
                   std::byte* to) {
  std::memset(to, 0, width * column_bytes(depth));
  const auto each_weight = [&](const auto& work) {
    for (int64_t k = 0; k < depth; ++k) {
      const double inverse = factors[k] == 0 ? 0 : 1 / double{factors[k]};
      for (int64_t column = 0; column < width; ++column)
        work(k, column, weights[k * width + column] * inverse);
    }
  };
  std::vector<double> sizes(width);
  each_weight(
      [&](int64_t /*k*/, int64_t column, double weight) { sizes[column] += weight * weight; });
  for (int64_t column = 0; column < width; ++column) {
    const double scale = std::sqrt(sizes[column]) / kRoundedLength;
    reinterpret_cast<float*>(to)[column] =
        std::isfinite(scale) ? static_cast<float>(scale) : std::nanf("");
    sizes[column] = std::isnormal(scale) ? 1 / scale : 0;
  }
  auto* values = reinterpret_cast<int16_t*>(to + width * kFloatBytes);
  each_weight([&](int64_t k, int64_t column, double weight) {
    if (sizes[column] == 0) return;
    values[round_down(k, 2) * width + 2 * column + k % 2] =
        static_cast<int16_t>(weight * sizes[column] + std::copysign(0.5, weight));
  });
}

/// Rounds each piece of each row and column to int16, with a scale of its own. The pack holds the
/// inputs' factors before its panels, and the scratch memory the rows of each piece of each run.
class HalfProduct final : public BalancedProduct {
 public:
  HalfProduct(const WeightMatrix& matrix, const Machine& machine, PackCache& packs)
      : BalancedProduct(matrix, count_pieces(matrix.window.channels, machine), 2 * machine.lanes) {
    panels_ = cut_into_panels(matrix.outputs, 1, kernels_);
    first_byte_ = round_up(matrix.window.channels, 2 * kernels_.lanes) * kFloatBytes;
    for (const Interval& piece : pieces_) run_bytes_ += column_bytes(piece.size());
    Shape parameters = matrix.parameters;
    parameters.push_back(std::ssize(pieces_));
    pack_ = packs.find(
        matrix.filter.weights, std::string(matrix.format) + "-half", std::move(parameters), [&] {
          const Tensor pack = blank_pack();
          std::ranges::copy(balancing_factors(matrix), pack.values<float>().begin());
          fill_panels(matrix, machine, pack,
                      [&](const float* from, Interval piece, int64_t width, std::byte* to) {
                        round_columns(from, piece.size(), width,
                                      pack.values<float>().data() + piece.begin, to);
                        return width * column_bytes(piece.size());
                      });
          return pack;
        });
  }

  int64_t scratch_bytes(int64_t rows, int64_t runs) const override {
    int64_t bytes = 0;
    for (const Interval& piece : pieces_) bytes += rows_bytes(rows, piece);
    return runs * bytes;
  }

  void prepare(const DotCall& call, std::byte* scratch) const override {
    const auto* factors = static_cast<const float*>(pack_->data());
    for (const int64_t run : call.runs) {
      for (const Interval& piece : pieces_) {
        round_rows_(call, static_cast<const float*>(call.input) + run + piece.begin, piece.size(),
                    factors + piece.begin, rows_at(scratch, call.rows, piece));
        scratch += rows_bytes(call.rows, piece);
      }
    }
  }

  void multiply(const DotCall& whole, std::byte* scratch) const override {
    const int64_t width = round_up(whole.columns, kernels_.lanes);
    DotCall call = whole;
    call.runs = DotCall::kOneRun;
    call.row_offsets = nullptr;
    for (size_t runs = whole.runs.size(); runs > 0; --runs) {
      for (const Interval& piece : pieces_) {
        const RoundedRows rows = rows_at(scratch, call.rows, piece);
        scratch += rows_bytes(call.rows, piece);
        run_chunk(call, whole, width * column_bytes(piece.size()),
                  runs == 1 && &piece == &pieces_.back(), [&] {
                    call.depth = round_up(piece.size(), 2);
                    call.input = rows.values;
                    call.input_stride = rows.stride;
                    call.row_scales = rows.scales;
                    call.column_scales = static_cast<const float*>(call.weights);
                    call.weights = call.column_scales + width;
                    kernels_.scaled_shorts(call);
                  });
      }
    }
  }

 private:
  int64_t stride_of(Interval piece) const { return round_up(piece.size(), 2 * kernels_.lanes); }
  int64_t rows_bytes(int64_t rows, Interval piece) const {
    return round_up(rows * (stride_of(piece) * kShortBytes + kFloatBytes), kCacheLine);
  }
  RoundedRows rows_at(std::byte* scratch, int64_t rows, Interval piece) const {
    auto* values = reinterpret_cast<int16_t*>(scratch);
    return {values, stride_of(piece), reinterpret_cast<float*>(values + rows * stride_of(piece))};
  }

  const DotKernels& kernels_ = dot_kernels();
  RoundRowsKernel round_rows_ = round_rows_kernel();
};

}  // namespace

std::optional<Method> half_method(const Workload& work, const Machine& machine) {
  if (!machine.allows_half || !work.fits_copied || dot_kernels().scaled_shorts == nullptr)
    return std::nullopt;
  const auto pieces = static_cast<double>(work.runs * count_pieces(work.depth, machine));
  const auto depth = static_cast<double>(work.runs * work.depth);
  const double preparation = 2.5 * depth / machine.lanes + 14 * pieces;
  const auto vectors = static_cast<double>(divide_up(work.columns, machine.lanes));
  return Method{Method::Kind::half,
                preparation + vectors * (dot_cycles(depth, DType::i16) + 4 * pieces), preparation};
}

std::unique_ptr<Product> half_product(const WeightMatrix& matrix, const Machine& machine,
                                      PackCache& packs) {
  return std::make_unique<HalfProduct>(matrix, machine, packs);
}

}  // namespace tenon::cpu
