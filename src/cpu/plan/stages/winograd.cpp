#include "cpu/kernels/winograd.h"

#include <fmt/format.h>

#include "cpu/plan/stages/patches.h"
#include "cpu/plan/stages/winograd_costs.h"

namespace tenon::cpu {
namespace {

// Enough rows for the dot kernel to hide the arrival of each position's weights.
constexpr int64_t kLeastTiles = 12;
constexpr int64_t kMostTiles = 48;
constexpr int64_t kFloatBytes = sizeof(float);

class WinogradStage final : public Stage {
 public:
  WinogradStage(Layer layer, const Filter& filter, WinogradForm form, int64_t batch,
                const Machine& machine, PackCache& packs)
      : form_(form),
        tile_(form.tile),
        positions_(form.size() * form.size()),
        tiles_across_(divide_up(layer.output.width, tile_)),
        pad_left_(layer.horizontal.pad),
        tile_stride_(round_up(layer.input.channels, machine.lanes)),
        kernels_(winograd_kernels(form)),
        patches_(layer, filter) {
    const WinogradCosts costs(layer, form, machine);
    name = fmt::format("winograd{}{}", tile_, form.stride == 1 ? "" : "-strided");
    input = layer.input;
    output = layer.output;
    vertical = layer.vertical;
    epilogue_ = std::move(layer.epilogue);
    reads = epilogue_.reads();
    in_registers_ = epilogue_.extract(true);
    if (in_registers_.addend) overwritable = {*in_registers_.addend};

    const Extent window{3, 3, input.channels};
    const auto fill = [&](const Panel& panel, std::byte* to) {
      const Tensor taps(DType::f32, {9, input.channels * panel.width});
      pack_weights(filter, panel, window, static_cast<std::byte*>(taps.data()));
      kernels_.weights(taps.values<float>().data(), taps.shape()[1], reinterpret_cast<float*>(to));
    };
    product_ = make_product(costs.method.kind,
                            {filter,
                             window,
                             output.channels,
                             int64_t{form.filters()} * form.filters(),
                             "winograd",
                             {form.tile, form.stride, machine.lanes},
                             fill},
                            machine, packs);
    panels = product_->panels();
    bias_ = pack_bias(filter, product_->panels());

    // A block's tiles stay in L2 while the weights pass.
    const bool weights_stay = costs.weight_bytes < static_cast<double>(machine.l2_bytes) / 2;
    const int64_t width = total_width(product_->panels());
    const int64_t tile_bytes = positions_ * std::max(tile_stride_, width) * kFloatBytes;
    // Weights that come from afar for each block are better spread over more tiles.
    const int64_t least = weights_stay ? kLeastTiles : 2 * kLeastTiles;
    block_tiles_ = std::clamp(round_down(machine.l2_bytes / (weights_stay ? 4 : 2) / tile_bytes, 6),
                              least, kMostTiles);
    const int64_t image_tiles = divide_up(output.height, tile_) * tiles_across_;
    joined_images = std::min(batch, divide_up(least, image_tiles));
    const int64_t most_tiles = std::min(block_tiles_ * 3 / 2, joined_images * image_tiles);
    prepared_bytes_ = round_up(product_->scratch_bytes(most_tiles, 1), kCacheLine);

    row_grain = tile_;
    band_rows = tile_ * divide_up(kLeastTiles, tiles_across_);
    mixing = Mixing::all;
    scratch_bytes =
        prepared_bytes_ + (positions_ + 1) * place_size(most_tiles, width) * kFloatBytes;
    scratch_bytes = std::max(scratch_bytes, patches_.scratch_bytes());
    weight_bytes = static_cast<int64_t>(costs.weight_bytes);
    flops = costs.flops;
    preparation_cycles = costs.input_cycles;
    cycles = costs.cycles + epilogue_.cycles_per_vector() *
                                static_cast<double>(output.height * output.row_size()) /
                                machine.lanes;
  }

  void run(const Frame& frame, const Region& region, const Image& in,
           const Image& out) const override {
    const int64_t tiles = region.images * divide_up(region.rows.size(), tile_) * tiles_across_;
    const int64_t blocks = std::max<int64_t>(1, (tiles + block_tiles_ / 2) / block_tiles_);
    const Interval channels = region.channels;
    const Interval own = panels_of(channels);
    const int64_t first = panels[own.begin].start;
    const int64_t width = panels[own.end - 1].start + panels[own.end - 1].width - first;
    const Places places{reinterpret_cast<float*>(frame.scratch + prepared_bytes_),
                        place_size(divide_up(tiles, blocks), width)};

    for (int64_t index = 0; index < blocks; ++index) {
      const Interval block = part_of(tiles, blocks, index);
      bool accurate = true;
      for_each_strip(region, block, [&](const Strip& strip) {
        accurate = accurate && transform_input(region, strip, in, places);
      });
      if (accurate) {
        multiply(panels.subspan(own.begin, own.size()), width, block.size(), places, frame.scratch);
        for_each_strip(region, block, [&](const Strip& strip) {
          transform_output(frame, region, strip, {0, channels, width, first}, places, out);
        });
      }
      if (accurate && epilogue_.empty()) continue;
      for_each_strip(region, block, [&](const Strip& strip) {
        Image source = in;
        source.data += strip.image * in.image_stride * kFloatBytes;
        for (int64_t y = strip.rows.begin; y < strip.rows.end; ++y) {
          const int64_t pixel = first_pixel(region.image + strip.image, y) + strip.columns.begin;
          float* row = out.row<float>(y) + strip.image * out.image_stride +
                       strip.columns.begin * out.pixel_stride + channels.begin;
          if (!accurate)
            patches_.run(frame, source, y, strip.columns, channels, in_registers_, pixel, row,
                         out.pixel_stride);
          epilogue_.apply(frame, {pixel, pixel + strip.columns.size()}, channels, row,
                          out.pixel_stride);
        }
      });
    }
  }

 private:
  /// A place holds one position of all tiles of a block. The products of each position overwrite
  /// the inputs of the one before, which are still in L1.
  struct Places {
    float* products;
    int64_t stride;

    float* inputs() const { return products + stride; }
  };

  int64_t place_size(int64_t tiles, int64_t width) const {
    return spread_over_sets(tiles * std::max(tile_stride_, width) * kFloatBytes) / kFloatBytes;
  }

  /// The tiles of a block that lie in one tile row.
  struct Strip {
    int64_t first_in_block;
    /// Counted from the region's first.
    int64_t image;
    Interval rows;
    Interval columns;
  };

  template <class Work>
  void for_each_strip(const Region& region, Interval block, const Work& work) const {
    const int64_t tiles_down = divide_up(region.rows.size(), tile_);
    for (int64_t tile = block.begin; tile < block.end;) {
      const int64_t tile_row = tile / tiles_across_;
      const int64_t y = region.rows.begin + tile_row % tiles_down * tile_;
      const int64_t across = tile % tiles_across_;
      const int64_t count = std::min(block.end - tile, tiles_across_ - across);
      work({tile - block.begin,
            tile_row / tiles_down,
            {y, std::min(y + tile_, region.rows.end)},
            {across * tile_, std::min((across + count) * tile_, output.width)}});
      tile += count;
    }
  }

  bool transform_input(const Region& region, const Strip& strip, const Image& in,
                       const Places& places) const {
    WinogradInput call{.tiles = divide_up(strip.columns.size(), tile_),
                       .column = strip.columns.begin * form_.stride - pad_left_,
                       .width = input.width,
                       .pixel_stride = in.pixel_stride,
                       .channels = input.channels,
                       .out = places.inputs() + strip.first_in_block * tile_stride_,
                       .position_stride = places.stride,
                       .tile_stride = tile_stride_};
    // Rows that only unwanted outputs need may not have been computed.
    const Interval needed = input_rows(region.rows);
    for (int64_t i = 0; i < form_.size(); ++i) {
      const int64_t y = vertical.input(strip.rows.begin, i);
      if (y < needed.begin || y >= needed.end) continue;
      call.rows[i] = in.row<const float>(y) + strip.image * in.image_stride;
    }
    return kernels_.input(call);
  }

  void multiply(std::span<const Panel> own, int64_t width, int64_t tiles, Places places,
                std::byte* prepared) const {
    DotCall call{
        .rows = tiles, .depth = input.channels, .input_stride = tile_stride_, .out_stride = width};
    for (int row = 0; row < form_.size(); ++row) {
      for (int column = 0; column < form_.size(); ++column) {
        const int64_t filter = form_.filter_of(row) * form_.filters() + form_.filter_of(column);
        call.input = places.inputs();
        product_->prepare(call, prepared);
        multiply_position(*product_, own, filter, call, places.products, prepared);
        places.products += places.stride;
      }
    }
  }

  void transform_output(const Frame& frame, const Region& region, const Strip& strip,
                        const Panel& panel, const Places& places, const Image& out) const {
    const int64_t pixel =
        first_pixel(region.image + strip.image, strip.rows.begin) + strip.columns.begin;
    kernels_.output({.products = places.products + strip.first_in_block * panel.width,
                     .position_stride = places.stride,
                     .tile_stride = panel.width,
                     .rows = strip.rows.size(),
                     .width = strip.columns.size(),
                     .channels = panel.channels.size(),
                     .bias = static_cast<const float*>(bias_.data()) + panel.start,
                     .addend = in_registers_.addend_at(frame, pixel, panel.channels.begin),
                     .addend_stride = in_registers_.addend_stride,
                     .out = out.row<float>(strip.rows.begin) + strip.image * out.image_stride +
                            strip.columns.begin * out.pixel_stride + panel.channels.begin,
                     .out_stride = out.pixel_stride,
                     .row_pixels = output.width,
                     .low = in_registers_.low,
                     .high = in_registers_.high});
  }

  WinogradForm form_;
  int64_t tile_;
  int64_t positions_;
  int64_t tiles_across_;
  int64_t pad_left_;
  int64_t tile_stride_;
  WinogradKernels kernels_;
  std::unique_ptr<Product> product_;
  Tensor bias_;
  PatchProduct patches_;
  Epilogue epilogue_;
  AddAndClamp in_registers_;
  int64_t block_tiles_ = 0;
  int64_t prepared_bytes_ = 0;
};

}  // namespace

StagePointer winograd_stage(Layer layer, const Filter& filter, WinogradForm form, int64_t batch,
                            const Machine& machine, PackCache& packs) {
  return std::make_shared<WinogradStage>(std::move(layer), filter, form, batch, machine, packs);
}

}  // namespace tenon::cpu
