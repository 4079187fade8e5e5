#include "base/memory.h"
#include "cpu/kernels/paired_dot.h"
#include "cpu/plan/products/balance.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

/// The pack holds the inputs' factors before its panels. The scratch memory holds what `prepare`
/// returned, and then the tiles of each piece of each run.
class PairedProduct final : public BalancedProduct {
 public:
  PairedProduct(const WeightMatrix& matrix, const Machine& machine, PackCache& packs)
      : BalancedProduct(matrix,
                        divide_up(matrix.window.channels, paired_kernels()->layout.deepest()),
                        paired_kernels()->layout.group()) {
    const int64_t depth = matrix.window.channels;
    panels_ = cut_into_panels(matrix.outputs, 1,
                              {.lanes = machine.lanes, .best_vectors = 2, .max_vectors = 2});
    first_byte_ = round_up(2 * layout_.padded(depth) * kFloatBytes, kCacheLine);
    for (const Interval& piece : pieces_)
      run_bytes_ += PairedLayout::panel_rows(piece.size()) * kFloatBytes;
    pack_ = packs.find(matrix.filter.weights, std::string(matrix.format) + "-paired",
                       matrix.parameters, [&] { return pack(matrix, machine); });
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

  Tensor pack(const WeightMatrix& matrix, const Machine& machine) const {
    Tensor pack = blank_pack();
    const std::vector<float> balance = balancing_factors(matrix);
    for (const Interval& piece : pieces_) {
      float* own = factors(pack, piece);
      std::copy_n(&balance[piece.begin], piece.size(), own);
      for (int64_t k = 0; k < piece.size(); k += 3)
        own[layout_.padded(piece.size()) + k] = own[k + 1];
    }

    fill_panels(matrix, machine, pack,
                [&](const float* from, Interval piece, int64_t width, std::byte* to) {
                  kernels_.pack(from, piece.size(), width, factors(pack, piece),
                                reinterpret_cast<float*>(to));
                  return PairedLayout::panel_rows(piece.size()) * width * kFloatBytes;
                });
    return pack;
  }

  const PairedKernels& kernels_ = *paired_kernels();
  PairedLayout layout_ = kernels_.layout;
};

}  // namespace

std::optional<Method> paired_method(const Workload& work, const Machine& machine) {
  const PairedKernels* kernels =
      machine.pairing == Pairing::never || !work.fits_copied ? nullptr : paired_kernels();
  if (kernels == nullptr) return std::nullopt;
  const PairedLayout& layout = kernels->layout;
  // A step would take one cycle for each vector if loads and decoding kept up. A lone vector is no
  // faster than in the plain kernel.
  constexpr double kStep = 1.12;
  const int64_t vectors = divide_up(work.columns, layout.lanes);
  const auto steps = static_cast<double>(divide_up(work.depth, 3));
  const auto pieces = static_cast<double>(divide_up(work.depth, layout.deepest()));
  const double product =
      (steps * kStep + 4 * pieces) * (static_cast<double>(vectors) + (vectors % 2 == 1 ? 0.5 : 0));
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
