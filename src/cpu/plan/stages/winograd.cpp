#include "cpu/kernels/winograd.h"

#include <fmt/format.h>

#include "cpu/plan/stages/patches.h"
#include "cpu/plan/stages/winograd_costs.h"

namespace tenon::cpu {
namespace {

// Enough rows for the dot kernel to hide the arrival of each position's weights.
constexpr int64_t kLeastTiles = 12;
constexpr int64_t kMostTiles = 48;
constexpr int64_t kChannelsAtOnce = 64;
constexpr int64_t kFloatBytes = sizeof(float);

int64_t spread(int64_t floats) {
  return spread_over_sets(floats * kFloatBytes) / kFloatBytes;
}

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
    panels_ = product_->panels();
    bias_ = pack_bias(filter, product_->panels());

    // The transformed tiles of a block stay in L2 while all panels pass. If the weights push them
    // out, each time that they come back they meet several panels.
    const bool weights_stay = costs.weight_bytes < static_cast<double>(machine.l2_bytes) / 2;
    const int64_t panel_width = std::ranges::max(panels_, {}, &Panel::width).width;
    panels_at_once_ = weights_stay ? 1 : divide_up(kChannelsAtOnce, panel_width);
    const int64_t widest = std::min(panels_at_once_ * panel_width, total_width(product_->panels()));
    const int64_t tile_bytes = positions_ * (tile_stride_ + widest) * kFloatBytes;
    // Weights that come from afar for each block are better spread over more tiles.
    const int64_t least = weights_stay ? kLeastTiles : 2 * kLeastTiles;
    block_tiles_ = std::clamp(round_down(machine.l2_bytes / (weights_stay ? 4 : 2) / tile_bytes, 6),
                              least, kMostTiles);
    const int64_t image_tiles = divide_up(output.height, tile_) * tiles_across_;
    joined_images = std::min(batch, divide_up(least, image_tiles));
    const int64_t most_tiles = std::min(block_tiles_ * 3 / 2, joined_images * image_tiles);
    const int64_t prepared = product_->scratch_bytes(most_tiles, 1) / kFloatBytes;
    spare_places_ = prepared > 0 ? 1 : 0;
    transformed_stride_ = spread(std::max(most_tiles * tile_stride_, prepared));
    products_stride_ = spread(most_tiles * widest);

    row_grain = tile_;
    band_rows = tile_ * divide_up(kLeastTiles, tiles_across_);
    channel_blocks = std::ssize(panels_);
    mixes_channels = true;
    scratch_bytes =
        ((spare_places_ + positions_) * transformed_stride_ + positions_ * products_stride_) *
        kFloatBytes;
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
    float* transformed =
        reinterpret_cast<float*>(frame.scratch) + spare_places_ * transformed_stride_;
    float* products = transformed + positions_ * transformed_stride_;
    const int64_t tiles = region.images * divide_up(region.rows.size(), tile_) * tiles_across_;
    const int64_t blocks = std::max<int64_t>(1, (tiles + block_tiles_ / 2) / block_tiles_);
    const Interval channels{panels_[region.blocks.begin].channels.begin,
                            panels_[region.blocks.end - 1].channels.end};

    for (int64_t index = 0; index < blocks; ++index) {
      const Interval block = part_of(tiles, blocks, index);
      bool accurate = true;
      for_each_strip(region, block, [&](const Strip& strip) {
        accurate = accurate && transform_input(region, strip, in, transformed);
      });
      for (int64_t first = region.blocks.begin; accurate && first < region.blocks.end;
           first += panels_at_once_) {
        const auto panels =
            panels_.subspan(first, std::min(panels_at_once_, region.blocks.end - first));
        const Panel all{0,
                        {panels.front().channels.begin, panels.back().channels.end},
                        panels.back().start + panels.back().width - panels.front().start,
                        panels.front().start};
        multiply(panels, all.width, block.size(), first == region.blocks.begin, transformed,
                 products);
        for_each_strip(region, block, [&](const Strip& strip) {
          transform_output(frame, region, strip, all, products, out);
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
                       float* transformed) const {
    WinogradInput call{.tiles = divide_up(strip.columns.size(), tile_),
                       .column = strip.columns.begin * form_.stride - pad_left_,
                       .width = input.width,
                       .pixel_stride = in.pixel_stride,
                       .channels = input.channels,
                       .out = transformed + strip.first_in_block * tile_stride_,
                       .position_stride = transformed_stride_,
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

  void multiply(std::span<const Panel> panels, int64_t width, int64_t tiles, bool is_first,
                float* transformed, float* products) const {
    DotCall call{
        .rows = tiles, .depth = input.channels, .input_stride = tile_stride_, .out_stride = width};
    for (int row = 0; row < form_.size(); ++row) {
      for (int column = 0; column < form_.size(); ++column) {
        const int64_t filter = form_.filter_of(row) * form_.filters() + form_.filter_of(column);
        auto* prepared =
            reinterpret_cast<std::byte*>(transformed - spare_places_ * transformed_stride_);
        call.input = transformed;
        if (is_first) product_->prepare(call, prepared);
        multiply_position(*product_, panels, filter, call, products, prepared);
        transformed += transformed_stride_;
        products += products_stride_;
      }
    }
  }

  void transform_output(const Frame& frame, const Region& region, const Strip& strip,
                        const Panel& panel, const float* products, const Image& out) const {
    const int64_t pixel =
        first_pixel(region.image + strip.image, strip.rows.begin) + strip.columns.begin;
    kernels_.output({.products = products + strip.first_in_block * panel.width,
                     .position_stride = products_stride_,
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
  int64_t panels_at_once_ = 1;
  int64_t tiles_across_;
  int64_t pad_left_;
  int64_t tile_stride_;
  WinogradKernels kernels_;
  std::unique_ptr<Product> product_;
  std::span<const Panel> panels_;
  Tensor bias_;
  PatchProduct patches_;
  Epilogue epilogue_;
  AddAndClamp in_registers_;
  int64_t block_tiles_ = 0;
  /// A product that prepares its rows does so from each position's place into the place before.
  int64_t spare_places_ = 0;
  int64_t transformed_stride_ = 0;
  int64_t products_stride_ = 0;
};

}  // namespace

StagePointer winograd_stage(Layer layer, const Filter& filter, WinogradForm form, int64_t batch,
                            const Machine& machine, PackCache& packs) {
  return std::make_shared<WinogradStage>(std::move(layer), filter, form, batch, machine, packs);
}

}  // namespace tenon::cpu
