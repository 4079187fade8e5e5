#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "base/arithmetic.h"
#include "cpu/plan/panels.h"
#include "cpu/plan/step.h"

namespace tenon::cpu {

struct Extent {
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;
  DType dtype = DType::f32;

  int64_t element_bytes() const { return static_cast<int64_t>(size_of(dtype)); }
  int64_t row_size() const { return width * channels; }
  int64_t row_bytes() const { return row_size() * element_bytes(); }
};

/// How a window slides along one axis.
struct Sliding {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;

  int64_t extent() const { return (size - 1) * dilation + 1; }
  int64_t input(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - pad;
  }
  /// The positions that these outputs cover, padding included.
  Interval inputs(Interval outputs) const {
    return {input(outputs.begin, 0), input(outputs.end - 1, size - 1) + 1};
  }
  /// The taps without those at either end that are in the padding for all of these outputs. One
  /// stays.
  Interval useful_taps(Interval outputs, int64_t input_size) const {
    Interval taps{0, size};
    while (taps.size() > 1 && input(outputs.end - 1, taps.begin) < 0) ++taps.begin;
    while (taps.size() > 1 && input(outputs.begin, taps.end - 1) >= input_size) --taps.end;
    return taps;
  }
};

/// One image of a batch, or a ring that holds a few of its rows. Strides count elements.
struct Image {
  std::byte* data = nullptr;
  int64_t row_stride = 0;
  int64_t pixel_stride = 0;
  int64_t channel_stride = 1;
  /// A ring holds row y at (y - first_row) % ring_rows.
  int64_t first_row = 0;
  int64_t ring_rows = 0;
  /// To the batch's next image.
  int64_t image_stride = 0;
  int64_t element_bytes = sizeof(float);

  int64_t row_offset(int64_t y) const {
    return (ring_rows > 0 ? (y - first_row) % ring_rows : y) * row_stride;
  }
  template <class T>
  T* row(int64_t y) const {
    return reinterpret_cast<T*>(data) + row_offset(y);
  }
  /// The element `offset` after the start of a row.
  std::byte* at(int64_t y, int64_t offset = 0) const {
    return data + (row_offset(y) + offset) * element_bytes;
  }
};

/// A part of a stage's output.
struct Region {
  int64_t image = 0;
  Interval rows;
  /// Whole blocks of the stage, or of the one before it if it keeps its channels apart.
  Interval channels;
  /// The same part of this many images, from `image` on.
  int64_t images = 1;
};

/// A layer that maps an image to an image, and can compute any rows of it from the input rows that
/// it names. That one contract lets threads share a layer, and lets layers run band by band in a
/// chain.
class Stage {
 public:
  virtual ~Stage() = default;

  /// The rows of `region` follow each other in `out`, with evenly spaced pixels.
  virtual void run(const Frame& frame, const Region& region, const Image& in,
                   const Image& out) const = 0;

  virtual Interval input_rows(Interval rows) const {
    const Interval covered = vertical.inputs(rows);
    return {std::clamp<int64_t>(covered.begin, 0, input.height),
            std::clamp<int64_t>(covered.end, 0, input.height)};
  }

  /// The number of the pixel at the start of a row, counted over the whole batch.
  int64_t first_pixel(int64_t image, int64_t row) const {
    return (image * output.height + row) * output.width;
  }

  /// Into how many blocks the output's channels may be cut.
  int64_t channel_blocks() const {
    if (!panels.empty()) return std::ssize(panels);
    return mixing == Mixing::none ? divide_up(output.channels, kBlockChannels) : 1;
  }
  Interval channels_of(Interval blocks) const {
    if (!panels.empty())
      return {panels[blocks.begin].channels.begin, panels[blocks.end - 1].channels.end};
    return {blocks.begin * kBlockChannels,
            blocks.end == channel_blocks() ? output.channels : blocks.end * kBlockChannels};
  }
  /// The positions in `panels` of those that compute these channels.
  Interval panels_of(Interval channels) const {
    const auto first_from = [&](int64_t channel) {
      const auto begin = [](const Panel& panel) { return panel.channels.begin; };
      return std::ranges::lower_bound(panels, channel, {}, begin) - panels.begin();
    };
    return {first_from(channels.begin), first_from(channels.end)};
  }

  /// Threads never share a cache line of output.
  static constexpr int64_t kBlockChannels = 16;
  /// Which of the input's channels an output channel reads: its own, some, or all.
  enum class Mixing : uint8_t { none, some, all };

  std::string name;
  Extent input;
  Extent output;
  Sliding vertical;
  /// Regions begin at multiples of this.
  int64_t row_grain = 1;
  /// The fewest rows that one call runs efficiently; a multiple of `row_grain`.
  int64_t band_rows = 1;
  /// How many images a region may have. One may be too small to pay for reading the weights.
  int64_t joined_images = 1;
  Mixing mixing = Mixing::some;
  /// Those of its product, if it has one.
  std::span<const Panel> panels;
  int64_t scratch_bytes = 0;
  int64_t weight_bytes = 0;
  /// Per image, as this algorithm does them.
  double flops = 0;
  /// Per image on one core, with all data in its cache; and the part of that which is spent again
  /// for each part of the channels.
  double cycles = 0;
  double preparation_cycles = 0;
  /// As in `Step`, without the input.
  std::vector<View> reads;
  std::vector<View> overwritable;
  std::vector<Origin> origins;
};

using StagePointer = std::shared_ptr<Stage>;

}  // namespace tenon::cpu
