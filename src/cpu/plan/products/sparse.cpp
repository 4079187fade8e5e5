#include <bit>

#include "base/memory.h"
#include "cpu/kernels/sparse_dot.h"
#include "cpu/plan/products/product.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);
// Trained networks leave 10 to 60% of a ReLU's results above 0.
constexpr double kLikelyDensity = 0.4;
constexpr double kCyclesPerInputVector = 4;

int64_t panel_width() {
  return int64_t{dot_kernels().best_vectors} * dot_kernels().lanes;
}

/// Into how many pieces a run is cut, so that a piece's weights leave a quarter of L1 to the rows.
int64_t count_pieces(int64_t depth, const Machine& machine) {
  const int64_t step_bytes = sparse_kernels()->best_panels * panel_width() * kFloatBytes;
  return divide_up(depth, std::max<int64_t>(machine.lanes, machine.l1_bytes * 3 / 4 / step_bytes));
}

/// Neighbouring panels that are multiplied together.
std::vector<Panel> wide_panels(int64_t columns) {
  const SparseKernels& kernels = *sparse_kernels();
  std::vector<Panel> panels;
  for (int64_t start = 0; start < columns; start += panels.back().width) {
    const int64_t left = columns - start;
    const int64_t width =
        left <= kernels.most_panels * panel_width() ? left : kernels.best_panels * panel_width();
    panels.push_back({0, {start, start + width}, width, start});
  }
  return panels;
}

/// The cycles for a row are `fixed`, and `per_density` times the share of inputs that are not 0.
struct Costs {
  Costs(int64_t runs, int64_t depth, int64_t columns, const Machine& machine) {
    const auto inputs = static_cast<double>(runs * depth);
    const auto pieces = static_cast<double>(runs * count_pieces(depth, machine));
    fixed = preparation = kCyclesPerInputVector * inputs / machine.lanes;
    for (const Panel& panel : wide_panels(columns)) {
      const double vectors = static_cast<double>(panel.width) / machine.lanes;
      // The latency of an FMA, or the loads, some of which miss L1.
      per_density += inputs * std::max(4.0, 0.7 * vectors);
      fixed += pieces * (2 * vectors + 12);
    }
  }

  double preparation = 0;
  double fixed = 0;
  double per_density = 0;
};

/// An infinity times 0 is NaN, so such weights must see the zeros.
Tensor is_finite(const Tensor& weights) {
  uint32_t overflows = 0;
  for (const float weight : weights.values<const float>())
    overflows |= (std::bit_cast<uint32_t>(weight) & 0x7F800000U) + 0x00800000U;
  Tensor result(DType::u8, {1});
  result.values<uint8_t>()[0] = static_cast<uint8_t>(overflows >> 31U == 0);
  return result;
}

/// Looks at each block of rows, and gives those with few zeros to the plain kernel. Both read one
/// pack.
class SparseProduct final : public PlainProduct {
 public:
  SparseProduct(const WeightMatrix& matrix, const Machine& machine, PackCache& packs)
      : PlainProduct(matrix, machine, packs),
        finite_(packs.find(matrix.filter.weights, "finite", {},
                           [&] { return is_finite(matrix.filter.weights); })) {
    const int64_t depth = matrix.window.channels;
    panels_ = wide_panels(matrix.outputs);
    const int64_t count = count_pieces(depth, machine);
    for (int64_t piece = 0; piece < count; ++piece)
      pieces_.push_back(part_of(depth, count, piece, machine.lanes));
    longest_ = round_up(divide_up(depth, count), machine.lanes);
    const Costs costs(runs_, depth, matrix.outputs, machine);
    const double plain = plain_cycles(runs_ * depth, matrix.outputs, machine);
    most_density_ =
        finite_->values<uint8_t>()[0] != 0 ? (plain - costs.fixed) / costs.per_density : 0;
  }

  std::span<const std::byte> weights(const Panel& panel, Interval runs) const override {
    return Product::weights({.width = width_, .start = panel.start}, runs);
  }

  int64_t scratch_bytes(int64_t rows, int64_t runs) const override {
    return kCacheLine + runs * std::ssize(pieces_) * list_bytes(rows);
  }

  void prepare(const DotCall& call, std::byte* scratch) const override {
    if (!(*new (scratch) bool(density(call) < most_density_))) return;
    int64_t index = 0;
    for (const int64_t run : call.runs) {
      for (const Interval& piece : pieces_) {
        kernels_.compress(call, static_cast<const float*>(call.input) + run + piece.begin,
                          piece.size(), list(scratch, call.rows, index++));
      }
    }
  }

  void multiply(const DotCall& whole, std::byte* scratch) const override {
    if (!*reinterpret_cast<const bool*>(scratch)) return multiply_all(whole);
    DotCall call = whole;
    const int64_t count = std::ssize(call.runs) * std::ssize(pieces_);
    for (int64_t index = 0; index < count; ++index) {
      const int64_t bytes = pieces_[index % pieces_.size()].size() * width_ * kFloatBytes;
      run_chunk(call, whole, bytes, index + 1 == count,
                [&] { kernels_.multiply(call, list(scratch, call.rows, index), panel_bytes()); });
    }
  }

 private:
  int64_t panel_bytes() const { return width_ * runs_ * run_bytes_; }

  // The scratch memory holds whether the rows are sparse, and then a list for each piece.
  int64_t entries(int64_t rows) const { return rows * longest_ + kCacheLine / kFloatBytes; }
  int64_t list_bytes(int64_t rows) const {
    return round_up((rows + 2 * entries(rows)) * kFloatBytes, kCacheLine);
  }
  SparseRows list(std::byte* scratch, int64_t rows, int64_t index) const {
    auto* ends = reinterpret_cast<int32_t*>(scratch + kCacheLine + index * list_bytes(rows));
    return {ends, reinterpret_cast<float*>(ends + rows), ends + rows + entries(rows)};
  }

  /// From the middle run of a few rows.
  double density(const DotCall& call) const {
    constexpr int64_t kSamples = 4;
    const float* first = static_cast<const float*>(call.input) + call.runs[call.runs.size() / 2];
    int64_t found = 0;
    for (int64_t sample = 0; sample < kSamples; ++sample) {
      const int64_t row = (2 * sample + 1) * call.rows / (2 * kSamples);
      found += kernels_.count(first + call.row_offset(row), call.depth);
    }
    return static_cast<double>(found) / static_cast<double>(kSamples * call.depth);
  }

  void multiply_all(const DotCall& whole) const {
    DotCall call = whole;
    call.columns = width_;
    const auto advance = [&](const void* pointer) -> const void* {
      return pointer ? static_cast<const float*>(pointer) + width_ : nullptr;
    };
    for (int64_t done = width_; done <= whole.columns; done += width_) {
      const std::byte* next = static_cast<const std::byte*>(call.weights) + panel_bytes();
      call.prefetch =
          done < whole.columns ? std::span(next, whole.prefetch.size()) : whole.prefetch;
      PlainProduct::multiply(call, nullptr);
      call.weights = next;
      call.bias = advance(call.bias);
      call.addend = advance(call.addend);
      call.out = static_cast<float*>(call.out) + width_;
    }
  }

  const SparseKernels& kernels_ = *sparse_kernels();
  int64_t width_ = panel_width();
  Pack finite_;
  std::vector<Interval> pieces_;
  int64_t longest_ = 0;
  double most_density_ = 0;
};

}  // namespace

std::optional<Method> sparse_method(const Workload& work, const Machine& machine) {
  if (!work.is_sparse || sparse_kernels() == nullptr || work.columns % panel_width() != 0)
    return std::nullopt;
  const Costs costs(work.runs, work.depth, work.columns, machine);
  return Method{Method::Kind::sparse, costs.fixed + kLikelyDensity * costs.per_density,
                costs.preparation};
}

std::unique_ptr<Product> sparse_product(const WeightMatrix& matrix, const Machine& machine,
                                        PackCache& packs) {
  return std::make_unique<SparseProduct>(matrix, machine, packs);
}

}  // namespace tenon::cpu
