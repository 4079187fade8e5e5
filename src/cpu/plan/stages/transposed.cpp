#include <cstring>

#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {
namespace {

/// One axis of a transposed convolution. Its outputs fall into *cells* of `stride` positions. Every
/// position of a cell is a sum over the same few inputs, so cells come from an ordinary
/// convolution.
struct Cells {
  Cells(const Sliding& sliding, int64_t outputs) : transposed(sliding) {
    const int64_t dilation = sliding.stride == 1 ? sliding.dilation : 1;
    const int64_t reach = (sliding.extent() - 1) / sliding.stride;
    const int64_t first =
        (sliding.pad >= 0 ? sliding.pad : sliding.pad - sliding.stride + 1) / sliding.stride;
    skipped = sliding.pad - first * sliding.stride;
    count = divide_up(skipped + outputs, sliding.stride);
    ordinary = {reach / dilation + 1, 1, dilation, reach - first};
  }

  /// The position in the cell that a tap adds to, and its place in the ordinary window.
  int64_t phase(int64_t tap) const { return tap * transposed.dilation % transposed.stride; }
  int64_t place(int64_t tap) const {
    return ordinary.size - 1 - tap * transposed.dilation / transposed.stride / ordinary.dilation;
  }

  Sliding transposed;
  Sliding ordinary;
  int64_t count;
  /// Positions of the first cell that come before the first output.
  int64_t skipped;
};

/// Where an output channel at a position in the cell stands among the cell's channels.
struct CellLayout {
  int64_t per_group;
  int64_t rows;
  int64_t columns;

  int64_t at(int64_t channel, int64_t row, int64_t column) const {
    return ((channel / per_group * rows + row) * columns + column) * per_group +
           channel % per_group;
  }
};

class SpreadStage final : public Stage {
 public:
  SpreadStage(Layer layer, const Cells& down, const Cells& across, CellLayout layout,
              const Machine& machine)
      : layout_(layout),
        skipped_rows_(down.skipped),
        skipped_columns_(across.skipped),
        epilogue_(std::move(layer.epilogue)) {
    name = "spread";
    output = layer.output;
    input = {down.count, across.count, output.channels * layout.rows * layout.columns};
    reads = epilogue_.reads();
    cycles = (4 + epilogue_.cycles_per_vector()) *
             static_cast<double>(output.height * output.row_size()) / machine.lanes;
  }

  Interval input_rows(Interval rows) const override {
    return {(rows.begin + skipped_rows_) / layout_.rows,
            divide_up(rows.end + skipped_rows_, layout_.rows)};
  }

  void run(const Frame& frame, const Region& region, const Image& in,
           const Image& out) const override {
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      const float* cells = in.row<const float>((y + skipped_rows_) / layout_.rows);
      float* row = out.row<float>(y);
      for (int64_t channel = 0; channel < output.channels; channel += layout_.per_group) {
        for (int64_t first = 0; first < std::min(layout_.columns, output.width); ++first) {
          const int64_t position = first + skipped_columns_;
          const float* from =
              cells + position / layout_.columns * in.pixel_stride +
              layout_.at(channel, (y + skipped_rows_) % layout_.rows, position % layout_.columns);
          copy_pixels(from, in.pixel_stride, row + first * out.pixel_stride + channel,
                      layout_.columns * out.pixel_stride,
                      divide_up(output.width - first, layout_.columns));
        }
      }
      const int64_t pixel = first_pixel(region.image, y);
      epilogue_.apply(frame, {pixel, pixel + output.width}, {0, output.channels}, row,
                      out.pixel_stride);
    }
  }

 private:
  // Pixels are often a few floats, for which a call to `memcpy` costs more than the copy.
  void copy_pixels(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                   int64_t count) const {
    constexpr int64_t kPiece = 8;
    const int64_t whole = round_down(layout_.per_group, kPiece);
    for (int64_t i = 0; whole > 0 && i < count; ++i) {
      for (int64_t c = 0; c < whole; c += kPiece)
        std::memcpy(to + i * to_stride + c, from + i * from_stride + c, kPiece * sizeof(float));
    }
    for (int64_t c = whole; c < layout_.per_group; ++c) {
      for (int64_t i = 0; i < count; ++i) to[i * to_stride + c] = from[i * from_stride + c];
    }
  }

  CellLayout layout_;
  int64_t skipped_rows_;
  int64_t skipped_columns_;
  Epilogue epilogue_;
};

Tensor cell_weights(const Tensor& weights, const Cells& down, const Cells& across,
                    CellLayout layout) {
  const Shape& shape = weights.shape();
  Tensor result(DType::f32, {shape[0] * layout.rows * layout.columns, shape[1], down.ordinary.size,
                             across.ordinary.size});
  const std::span<float> to = result.values<float>();
  std::ranges::fill(to, 0.0F);
  const float* from = weights.values<float>().data();
  for (int64_t channel = 0; channel < shape[0]; ++channel) {
    for (int64_t input = 0; input < shape[1]; ++input) {
      for (int64_t y = 0; y < shape[2]; ++y) {
        for (int64_t x = 0; x < shape[3]; ++x) {
          const int64_t filter =
              layout.at(channel, down.phase(y), across.phase(x)) * shape[1] + input;
          to[(filter * down.ordinary.size + down.place(y)) * across.ordinary.size +
             across.place(x)] = *from++;
        }
      }
    }
  }
  return result;
}

Tensor cell_bias(const Tensor& bias, CellLayout layout) {
  const int64_t positions = layout.rows * layout.columns;
  Tensor result(DType::f32, {bias.size() * positions});
  for (int64_t channel = 0; channel < bias.size(); ++channel) {
    for (int64_t i = 0; i < positions; ++i)
      result.values<float>()[layout.at(channel, 0, i)] = bias.values<float>()[channel];
  }
  return result;
}

}  // namespace

std::array<StagePointer, 2> transposed_stages(Layer layer, const Filter& filter,
                                              const Machine& machine, PackCache& packs) {
  const Cells down(layer.vertical, layer.output.height);
  const Cells across(layer.horizontal, layer.output.width);
  const CellLayout layout{layer.output.channels / filter.groups, layer.vertical.stride,
                          layer.horizontal.stride};
  const Pack weights =
      packs.find(filter.weights, "cells",
                 {filter.groups, layout.rows, layout.columns, layer.vertical.dilation,
                  layer.horizontal.dilation},
                 [&] { return cell_weights(filter.weights, down, across, layout); });

  // The tensor owns the pack, so that the cache keeps that as long as what is made from it.
  Filter ordinary{.weights = Tensor(DType::f32, weights->shape(), weights->data(), weights),
                  .groups = filter.groups};
  ordinary.use_conv_order();
  if (filter.bias) ordinary.bias = cell_bias(*filter.bias, layout);
  const Extent input = layer.input;
  auto spread = std::make_shared<SpreadStage>(std::move(layer), down, across, layout, machine);
  return {direct_stage({input, spread->input, down.ordinary, across.ordinary, {}}, ordinary,
                       machine, packs),
          spread};
}

}  // namespace tenon::cpu
