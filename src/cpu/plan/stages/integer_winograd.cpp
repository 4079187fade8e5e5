#include "cpu/kernels/integer_winograd.h"

#include <fmt/format.h>

#include "base/memory.h"
#include "cpu/plan/products/product.h"
#include "cpu/plan/stages/padded_band.h"
#include "cpu/plan/stages/winograd_costs.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kBlockTiles = 24;
constexpr int64_t kChannelsAtOnce = 64;
constexpr int64_t kSumBytes = sizeof(int32_t);

/// Of the weights less their zero points: the largest one, and the largest sum of an output's.
Tensor weight_bounds(const Filter& filter) {
  Tensor bounds(DType::i64, {2});
  const std::span<int64_t> most = bounds.values<int64_t>();
  most[0] = most[1] = 0;
  filter.with_integers([&](const auto* weights) {
    for (int64_t output = 0; output < filter.weights.shape()[0]; ++output) {
      int64_t sum = 0;
      for (const auto stored : std::span(weights + output * filter.strides[0], filter.strides[0])) {
        const int64_t size = std::abs(stored - filter.zero_point_of(output));
        most[0] = std::max(most[0], size);
        sum += size;
      }
      most[1] = std::max(most[1], sum);
    }
  });
  return bounds;
}

/// For each image.
double cycles_for(const Layer& layer, int64_t tile, const Machine& machine) {
  const auto products =
      static_cast<double>(divide_up(layer.output.height, tile) *
                          divide_up(layer.output.width, tile) * (tile + 2) * (tile + 2));
  const auto in_vectors = static_cast<double>(divide_up(layer.input.channels, 2 * machine.lanes));
  const auto out_vectors = static_cast<double>(divide_up(layer.output.channels, machine.lanes));
  const double product = dot_cycles(static_cast<double>(layer.input.channels), DType::i16);
  return products * (4 * (in_vectors + out_vectors) + kScatteredProducts * out_vectors * product);
}

/// The layer as the tiles read it, which may reach beyond its last output.
Layer in_whole_tiles(const Layer& layer, int64_t tile) {
  return {layer.input,
          {round_up(layer.output.height, tile), round_up(layer.output.width, tile)},
          layer.vertical,
          layer.horizontal};
}

class IntegerWinogradStage final : public Stage {
 public:
  IntegerWinogradStage(Layer layer, const Filter& filter, int64_t tile, Pack bounds,
                       const Machine& machine, PackCache& packs)
      : kernels_(integer_winograd_kernels(tile)),
        tile_(tile),
        tiles_across_(divide_up(layer.output.width, tile)),
        depth_(round_up(layer.input.channels, 2 * machine.lanes)),
        band_(in_whole_tiles(layer, tile), filter, depth_),
        bounds_(std::move(bounds)) {
    name = fmt::format("winograd{}-int8", tile);
    input = layer.input;
    output = layer.output;
    vertical = layer.vertical;
    cycles = cycles_for(layer, tile, machine);
    epilogue_ = std::move(layer.epilogue);
    reads = epilogue_.reads();
    pack(filter, machine, packs);

    // A block is several whole rows of tiles, or a part of one.
    block_rows_ = std::clamp<int64_t>((kBlockTiles + tiles_across_ / 2) / tiles_across_, 1,
                                      divide_up(output.height, tile));
    row_parts_ = std::max<int64_t>(1, tiles_across_ / kBlockTiles);
    const int64_t across = divide_up(tiles_across_, row_parts_);
    const int64_t widest =
        kChannelsAtOnce + std::ranges::max(product_->panels(), {}, &Panel::width).width;
    transformed_stride_ = spread_over_sets(block_rows_ * across * depth_ * 2) / 2;
    products_stride_ = spread_over_sets(block_rows_ * across * widest * kSumBytes) / kSumBytes;
    products_offset_ = kernels_.positions() * transformed_stride_ * 2;
    sums_offset_ = products_offset_ + kernels_.positions() * products_stride_ * kSumBytes;
    band_offset_ = sums_offset_ + round_up(tile * tile * across * widest * kSumBytes, kCacheLine);
    scratch_bytes = band_offset_ + band_.bytes(block_rows_ * tile);

    row_grain = tile;
    band_rows = tile * block_rows_;
    mixing = Mixing::all;
    panels = product_->panels();
    weight_bytes = product_->bytes();
    const int64_t products = divide_up(output.height, tile) * tiles_across_ * kernels_.positions();
    flops = 2 * static_cast<double>(products * input.channels * output.channels);
    preparation_cycles = 2 * static_cast<double>(products * depth_) / machine.lanes;
    cycles += epilogue_.cycles_per_vector() *
              static_cast<double>(output.height * output.row_size()) / machine.lanes;
  }

  void run(const Frame& frame, const Region& region, const Image& in,
           const Image& out) const override {
    const int64_t tiles_down = divide_up(region.rows.size(), tile_);
    const int64_t bands = divide_up(tiles_down, block_rows_);
    for (int64_t band = 0; band < bands; ++band) {
      const Interval down = part_of(tiles_down, bands, band);
      const Interval rows{region.rows.begin + down.begin * tile_,
                          region.rows.begin + down.end * tile_};
      // The sums are exact, so rows that only unwanted outputs need may hold anything.
      const int64_t row_stride = band_.copy(in, rows, frame.scratch + band_offset_).tap_row;
      for (int64_t part = 0; part < row_parts_; ++part) {
        const Block block{rows.begin, down.size(), part_of(tiles_across_, row_parts_, part)};
        transform_input(frame, block, row_stride);
        for (Interval left = panels_of(region.channels); !left.empty();) {
          const std::span<const Panel> next = next_panels(left);
          multiply(frame, block, next);
          finish(frame, region, block, next, out);
          left.begin += std::ssize(next);
        }
      }
    }
  }

 private:
  /// `down` rows of the tiles `across`, from output row `y` on.
  struct Block {
    int64_t y;
    int64_t down;
    Interval across;
  };

  static int64_t width_of(std::span<const Panel> panels) {
    return panels.back().start + panels.back().width - panels.front().start;
  }

  std::span<const Panel> next_panels(Interval left) const {
    const std::span<const Panel> rest = panels.subspan(left.begin, left.size());
    size_t count = 1;
    while (count < rest.size() && width_of(rest.first(count)) < kChannelsAtOnce) ++count;
    return rest.first(count);
  }

  void pack(const Filter& filter, const Machine& machine, PackCache& packs) {
    const Extent window{3, 3, input.channels};
    const auto fill = [&](const Panel& panel, std::byte* to) {
      const Tensor taps(DType::i16, {9, round_up(input.channels, 2) * panel.width});
      pack_weights(filter, panel, window, static_cast<std::byte*>(taps.data()));
      kernels_.weights(taps.values<int16_t>().data(), taps.shape()[1],
                       reinterpret_cast<int16_t*>(to));
    };
    product_ = make_product(Method::Kind::plain,
                            {filter,
                             window,
                             output.channels,
                             kernels_.positions(),
                             "winograd",
                             {tile_, machine.lanes},
                             fill},
                            machine, packs);
    bias_ = pack_bias(filter, product_->panels());
  }

  void transform_input(const Frame& frame, const Block& block, int64_t row_stride) const {
    const auto* band = reinterpret_cast<const int16_t*>(frame.scratch + band_offset_);
    for (int64_t row = 0; row < block.down; ++row) {
      kernels_.input(
          {band + (row * row_stride + block.across.begin * depth_) * tile_, row_stride, depth_,
           block.across.size(),
           reinterpret_cast<int16_t*>(frame.scratch) + row * block.across.size() * depth_,
           transformed_stride_, depth_});
    }
  }

  void multiply(const Frame& frame, const Block& block, std::span<const Panel> panels) const {
    auto* products = reinterpret_cast<int32_t*>(frame.scratch + products_offset_);
    DotCall call{.rows = block.down * block.across.size(),
                 .depth = round_up(input.channels, 2),
                 .input_stride = depth_,
                 .out_stride = width_of(panels)};
    for (int64_t position = 0; position < kernels_.positions(); ++position) {
      call.input = reinterpret_cast<const int16_t*>(frame.scratch) + position * transformed_stride_;
      multiply_position(*product_, panels, position, call, products + position * products_stride_,
                        nullptr);
    }
  }

  void finish(const Frame& frame, const Region& region, const Block& block,
              std::span<const Panel> panels, const Image& out) const {
    const auto* products = reinterpret_cast<const int32_t*>(frame.scratch + products_offset_);
    auto* sums = reinterpret_cast<int32_t*>(frame.scratch + sums_offset_);
    const int64_t width = width_of(panels);
    const int64_t row_stride = block.across.size() * tile_ * width;
    const Interval columns{block.across.begin * tile_,
                           std::min(block.across.end * tile_, output.width)};
    const Interval channels{panels.front().channels.begin, panels.back().channels.end};
    for (int64_t row = 0; row < block.down; ++row) {
      kernels_.output({products + row * block.across.size() * width, products_stride_, width,
                       block.across.size(), bias_.values<int32_t>().data() + panels.front().start,
                       sums, row_stride});
      const int64_t top = block.y + row * tile_;
      for (int64_t y = top; y < std::min(top + tile_, region.rows.end); ++y) {
        const int64_t pixel = first_pixel(region.image, y);
        epilogue_.apply(frame, {pixel + columns.begin, pixel + columns.end}, channels,
                        {sums + (y - top) * row_stride, width, 1},
                        out.at(y, columns.begin * out.pixel_stride + channels.begin),
                        out.pixel_stride);
      }
    }
  }

  const IntegerWinogradKernels& kernels_;
  int64_t tile_;
  int64_t tiles_across_;
  /// Input channels, in whole vectors.
  int64_t depth_;
  PaddedBand band_;
  /// Kept for the next plan.
  Pack bounds_;
  std::unique_ptr<Product> product_;
  Tensor bias_;
  Epilogue epilogue_;

  int64_t block_rows_ = 0;
  int64_t row_parts_ = 0;
  /// From one position to the next, in elements.
  int64_t transformed_stride_ = 0;
  int64_t products_stride_ = 0;
  /// In the scratch memory, after the transformed inputs.
  int64_t products_offset_ = 0;
  int64_t sums_offset_ = 0;
  int64_t band_offset_ = 0;
};

}  // namespace

StagePointer integer_stage(Layer layer, Filter filter, int64_t batch, const Machine& machine,
                           PackCache& packs) {
  const auto fits = [](const Sliding& sliding) {
    return sliding.size == 3 && sliding.stride == 1 && sliding.dilation == 1;
  };
  if (!fits(layer.vertical) || !fits(layer.horizontal) || filter.groups != 1 ||
      !layer.epilogue.converts())
    return direct_stage(std::move(layer), std::move(filter), machine, packs);

  const auto total = [&](double cycles, int64_t runs, DType packed) {
    const int64_t bytes =
        runs * layer.input.channels * layer.output.channels * static_cast<int64_t>(size_of(packed));
    return static_cast<double>(batch) * cycles +
           static_cast<double>(bytes) * kCyclesPerColdWeightByte;
  };
  double least = total(static_cast<double>(layer.output.height * layer.output.width) *
                           direct_method(layer, filter, machine).cycles,
                       9, filter.packed);
  int64_t best = 0;
  Pack bounds;
  for (const int64_t tile : {2, 4}) {
    const IntegerWinogradKernels& kernels = integer_winograd_kernels(tile);
    const double cycles = total(cycles_for(layer, tile, machine), kernels.positions(), DType::i16);
    if (cycles >= least) continue;
    bounds = packs.find(filter.weights, "bounds", filter.keyed({}),
                        [&] { return weight_bounds(filter); });
    const std::span<const int64_t> most = bounds->values<int64_t>();
    if (most[0] > kernels.largest_weight || most[1] * UINT8_MAX > kernels.largest_result) continue;
    least = cycles;
    best = tile;
  }
  if (best == 0) return direct_stage(std::move(layer), std::move(filter), machine, packs);
  filter.packed = DType::i16;
  return std::make_shared<IntegerWinogradStage>(std::move(layer), filter, best, std::move(bounds),
                                                machine, packs);
}

}  // namespace tenon::cpu
