#include <bit>
#include <cmath>
#include <cstring>

#include "base/memory.h"
#include "base/thread_pool.h"
#include "cpu/kernels/paired_dot.h"
#include "cpu/plan/products/product.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

/// The mean binary logarithm of an input channel's weights in every `step`-th output channel.
/// Unlike a norm, it is not swayed by a few large outputs. Nothing if they are all 0.
std::optional<double> mean_exponent(const WeightMatrix& matrix, int64_t channel, int64_t step) {
  const Filter& filter = matrix.filter;
  const Extent& window = matrix.window;
  const auto [output_stride, input_stride, row_stride, column_stride] = filter.strides;
  const float* weights =
      static_cast<const float*>(filter.weights.data()) + filter.first + channel * input_stride;
  int64_t sum = 0;
  int64_t count = 0;
  for (int64_t output = 0; output < matrix.outputs; output += step) {
    for (int64_t y = 0; y < window.height; ++y) {
      for (int64_t x = 0; x < window.width; ++x) {
        const float weight = weights[output * output_stride + y * row_stride + x * column_stride];
        const uint32_t magnitude = std::bit_cast<uint32_t>(std::abs(weight));
        sum += magnitude;
        count += static_cast<int64_t>(magnitude != 0);
      }
    }
  }
  if (count == 0) return std::nullopt;
  return static_cast<double>(sum) / static_cast<double>(count) * 0x1p-23;
}

/// Moves each input channel's importance from its weights to its values, so that a channel of large
/// values and small weights does not drown the others. The signs are mixed, since the products of
/// neighbours that are all positive, as after a ReLU, would add up to far more than the result.
std::vector<float> balancing_factors(const WeightMatrix& matrix) {
  const Extent& window = matrix.window;
  constexpr int64_t kSamples = 48;
  constexpr double kWidestRange = 30;
  const int64_t step = divide_up(matrix.outputs * window.height * window.width, kSamples);
  std::vector<std::optional<double>> exponents(window.channels);
  for (int64_t channel = 0; channel < window.channels; ++channel) {
    exponents[channel] = mean_exponent(matrix, channel, step);
    if (!exponents[channel]) exponents[channel] = mean_exponent(matrix, channel, 1);
  }
  const double largest = std::ranges::max(exponents).value_or(0);
  std::vector<float> factors(window.channels);
  for (uint32_t channel = 0; channel < factors.size(); ++channel) {
    const std::optional<double> exponent = exponents[channel];
    if (!exponent) continue;
    const float sign = std::popcount(channel * 0x9E3779B1U) % 2 == 0 ? 1 : -1;
    factors[channel] =
        std::ldexp(sign, -static_cast<int>(std::min(largest - *exponent, kWidestRange)));
  }
  return factors;
}

/// The pack holds the inputs' factors before its panels. The scratch memory holds what `prepare`
/// returned, and then the tiles of each piece of each run.
class PairedProduct final : public Product {
 public:
  PairedProduct(const WeightMatrix& matrix, const Machine& machine, PackCache& packs)
      : Product(matrix.runs) {
    const int64_t depth = matrix.window.channels;
    panels_ = cut_into_panels(matrix.outputs, 1,
                              {.lanes = machine.lanes, .best_vectors = 2, .max_vectors = 2});
    first_byte_ = round_up(2 * layout_.padded(depth) * kFloatBytes, kCacheLine);
    const int64_t count = divide_up(depth, layout_.deepest());
    for (int64_t piece = 0; piece < count; ++piece) {
      pieces_.push_back(part_of(depth, count, piece, layout_.group()));
      run_bytes_ += PairedLayout::panel_rows(pieces_.back().size()) * kFloatBytes;
    }
    pack_ = packs.find(matrix.filter.weights, std::string(matrix.format) + "-paired",
                       matrix.parameters, [&] { return pack(matrix, machine.threads); });
  }

  int64_t scratch_bytes(int64_t rows, int64_t runs) const override {
    int64_t floats = 0;
    for (const Interval& piece : pieces_) floats += layout_.rows_size(rows, piece.size());
    return kCacheLine + round_up(runs * floats * kFloatBytes, kCacheLine);
  }

  void prepare(const DotCall& call, std::byte* scratch) const override {
    bool& in_pairs = *new (scratch) bool(true);
    auto* tiles = reinterpret_cast<float*>(scratch + kCacheLine);
    for (const int64_t run : call.runs) {
      for (const Interval& piece : pieces_) {
        const float* first = static_cast<const float*>(call.input) + run + piece.begin;
        in_pairs =
            kernels_.prepare(call, first, piece.size(), factors(*pack_, piece), tiles) && in_pairs;
        tiles += layout_.rows_size(call.rows, piece.size());
      }
    }
  }

  void multiply(const DotCall& whole, std::byte* scratch) const override {
    const bool in_pairs = *reinterpret_cast<const bool*>(scratch);
    const auto* tiles = reinterpret_cast<const float*>(scratch + kCacheLine);
    const int64_t row_bytes = round_up(whole.columns, layout_.lanes) * kFloatBytes;
    DotCall call = whole;
    for (size_t runs = whole.runs.size(); runs > 0; --runs) {
      for (const Interval& piece : pieces_) {
        call.input = tiles;
        call.depth = piece.size();
        run_chunk(call, whole, PairedLayout::panel_rows(call.depth) * row_bytes,
                  runs == 1 && &piece == &pieces_.back(),
                  [&] { kernels_.multiply(call, in_pairs); });
        tiles += layout_.rows_size(call.rows, call.depth);
      }
    }
  }

 private:
  static float* factors(const Tensor& pack, Interval piece) {
    return static_cast<float*>(pack.data()) + 2 * piece.begin;
  }

  Tensor pack(const WeightMatrix& matrix, int threads) const {
    Tensor pack(DType::f32,
                {(first_byte_ + total_width(panels_) * runs_ * run_bytes_) / kFloatBytes});
    std::memset(pack.data(), 0, first_byte_);
    const std::vector<float> balance = balancing_factors(matrix);
    for (const Interval& piece : pieces_) {
      float* own = factors(pack, piece);
      std::copy_n(&balance[piece.begin], piece.size(), own);
      for (int64_t k = 0; k < piece.size(); k += 3)
        own[layout_.padded(piece.size()) + k] = own[k + 1];
    }

    Team(threads).for_each(std::ssize(panels_), [&](int64_t index, int /*member*/) {
      const Panel& panel = panels_[index];
      const Tensor plain(DType::f32, {runs_, matrix.window.channels, panel.width});
      matrix.fill(panel, static_cast<std::byte*>(plain.data()));
      const float* from = plain.values<float>().data();
      float* to = pack.values<float>().data() +
                  (first_byte_ + panel.start * runs_ * run_bytes_) / kFloatBytes;
      for (int64_t run = 0; run < runs_; ++run) {
        for (const Interval& piece : pieces_) {
          kernels_.pack(from, piece.size(), panel.width, factors(pack, piece), to);
          from += piece.size() * panel.width;
          to += PairedLayout::panel_rows(piece.size()) * panel.width;
        }
      }
    });
    return pack;
  }

  const PairedKernels& kernels_ = *paired_kernels();
  PairedLayout layout_ = kernels_.layout;
  /// Parts of a run whose weights stay in L1.
  std::vector<Interval> pieces_;
};

}  // namespace

std::optional<Method> paired_method(const Workload& work, const Machine& machine) {
  const PairedKernels* kernels = machine.pairing == Pairing::never ? nullptr : paired_kernels();
  if (kernels == nullptr) return std::nullopt;
  const PairedLayout& layout = kernels->layout;
  // A step would take one cycle for each vector if loads and decoding kept up. With 16 registers
  // they fall well behind, and a lone vector is no faster than in the plain kernel.
  const double step = layout.tile_rows > 4 ? 1.12 : 1.39;
  const int64_t vectors = divide_up(work.columns, layout.lanes);
  const auto steps = static_cast<double>(divide_up(work.depth, 3));
  const auto pieces = static_cast<double>(divide_up(work.depth, layout.deepest()));
  const double product =
      (steps * step + 4 * pieces) * (static_cast<double>(vectors) + (vectors % 2 == 1 ? 0.5 : 0));
  const double preparation =
      3.5 * static_cast<double>(layout.padded(work.depth)) / machine.lanes + 15;
  // Few rows also hide the arrival of a panel less well than in the plain kernel.
  const double times =
      static_cast<double>(work.runs * (round_up(work.rows, layout.tile_rows) + 1)) /
      static_cast<double>(work.rows);
  return Method{Method::Kind::paired, times * (product + preparation), times * preparation};
}

std::unique_ptr<Product> paired_product(const WeightMatrix& matrix, const Machine& machine,
                                        PackCache& packs) {
  return std::make_unique<PairedProduct>(matrix, machine, packs);
}

}  // namespace tenon::cpu
