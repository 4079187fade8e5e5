#include "cpu/plan/resample_images.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/memory.h"
#include "cpu/kernels/resize.h"
#include "cpu/plan/copy.h"
#include "cpu/plan/narrow_pixels.h"
#include "cpu/plan/partition.h"

namespace tenon::cpu {
namespace {

/// The epilogue follows while this many results are still in the L1 cache.
constexpr int64_t kBlockFloats = 2048;
constexpr int64_t kFloatBytes = sizeof(float);
constexpr int64_t kLineFloats = kCacheLine / kFloatBytes;

/// Each input row is resampled along its width once, into a ring of rows in scratch memory, from
/// which the output rows are mixed. Narrow pixels that shrink need no ring, and take one pass.
class Resampler {
 public:
  explicit Resampler(ImageResampling images)
      : images_(std::move(images)),
        batch_axes_(images_.output.rank() - 3),
        height_(images_.output.shape[batch_axes_]),
        width_(images_.output.shape[batch_axes_ + 1]),
        channels_(images_.output.shape.back()),
        row_floats_(padded(width_ * channels_) + kLineFloats),
        read_floats_(images_.read_row ? padded(images_.input.shape[batch_axes_ + 1] * channels_)
                                      : 0),
        written_floats_(images_.write_row || !images_.epilogue.empty() ? row_floats_ : 0),
        input_stride_(images_.read_row ? channels_ : images_.input.strides[batch_axes_ + 1]),
        output_stride_(written_floats_ > 0 ? channels_ : images_.output.strides[batch_axes_ + 1]) {
    const View& input = images_.input;
    const Resampling& vertical = images_.vertical;
    if (channels_ < kernels_.lanes && input_stride_ == channels_) {
      const int64_t input_floats = input.shape[batch_axes_ + 1] * channels_;
      elements_ = element_tables(images_.horizontal, channels_, input_floats, kernels_.lanes);
      neighbours_ =
          neighbour_tables(images_.horizontal, channels_, input_floats, input.dtype == DType::u8);
    }
    // Three channels at an odd ratio make tables for elements that crowd the rows out of L1.
    if (channels_ == 3 && !neighbours_.empty() && elements_ &&
        std::ssize(elements_->weights) > kBlockFloats)
      elements_.reset();
    const bool readable = !images_.read_row || (input.dtype == DType::u8 &&
                                                input.strides[batch_axes_ + 1] == channels_ &&
                                                (channels_ == 1 || input.strides.back() == 1));
    at_once_ = readable && !elements_ && !neighbours_.empty() && vertical.taps == 2 &&
               height_ < input.shape[batch_axes_] && output_stride_ == channels_;
    if (at_once_) return;
    mixes_with_above_ = elements_ && images_.horizontal.taps == 2 && vertical.taps == 2 &&
                        output_stride_ == channels_ && images_.epilogue.empty() && !stream_ &&
                        vertical.outside.empty() && images_.horizontal.outside.empty();
    // Rows that are only picked need no ring, unless they repeat and cost more than a copy.
    const bool picks =
        vertical.taps == 1 && std::ranges::all_of(vertical.weights, [](float w) { return w == 1; });
    const bool cheap = images_.horizontal.taps == 1 && channels_ >= kernels_.lanes;
    if (picks && !elements_ && (cheap || height_ <= input.shape[batch_axes_])) return;
    for (int64_t y = 0; y < height_; ++y) {
      const auto [least, most] = std::ranges::minmax(vertical_indices(y));
      slots_ = std::max<int64_t>(slots_, most - least + 1);
    }
  }

  int64_t rows() const { return images_.output.size() / (width_ * channels_); }
  double cycles() const {
    return static_cast<double>(images_.output.size()) * (2 + images_.vertical.taps) /
           kernels_.lanes;
  }
  int64_t scratch_bytes() const {
    return (read_floats_ + written_floats_ + slots_ * row_floats_) * kFloatBytes +
           (slots_ + images_.vertical.taps) * static_cast<int64_t>(sizeof(float*));
  }

  void operator()(Interval rows, const Frame& frame) const {
    auto* read = reinterpret_cast<float*>(frame.scratch);
    float* written = read + read_floats_;
    float* slots = written + written_floats_;
    auto* held = reinterpret_cast<int64_t*>(slots + slots_ * row_floats_);
    Ring ring{slots, held, reinterpret_cast<const float**>(held + slots_), read};
    for (int64_t image = rows.begin / height_; image * height_ < rows.end; ++image) {
      std::fill_n(ring.held, slots_, -1);
      const Rows input = rows_of(images_.input, image, frame);
      const Rows output = rows_of(images_.output, image, frame);
      ring.rows = slots + ring_shift(output);
      const int64_t end = std::min(height_, rows.end - image * height_);
      for (int64_t y = std::max<int64_t>(0, rows.begin - image * height_); y < end; ++y) {
        float* floats = images_.write_row ? written : output.at(y);
        if (!gather_rows(input, y, ring, floats))
          write_row(ring.taps, image, y, written, floats, frame);
        if (images_.write_row) images_.write_row(written, output.at(y));
      }
    }
    if (stream_) kernels_.finish_streams();
  }

 private:
  struct Ring {
    float* rows;
    /// The input row that each slot holds.
    int64_t* held;
    /// The rows that the current output row is made of.
    const float** taps;
    /// Where `read_row` puts a row.
    float* read;
  };

  /// Those of one image. Rows that need conversion are not really floats.
  struct Rows {
    std::byte* first;
    int64_t stride_bytes;

    float* at(int64_t y) const { return reinterpret_cast<float*>(first + y * stride_bytes); }
  };

  static int64_t padded(int64_t floats) { return round_up(floats, kLineFloats); }

  Rows rows_of(const View& view, int64_t image, const Frame& frame) const {
    const auto bytes = static_cast<int64_t>(size_of(view.dtype));
    return {frame.at<std::byte>(view) + offset_of(view, batch_axes_, image) * bytes,
            view.strides[batch_axes_] * bytes};
  }

  std::span<const int32_t> vertical_indices(int64_t y) const {
    const Resampling& table = images_.vertical;
    return std::span(table.indices).subspan(y * table.taps, table.taps);
  }

  /// With rows that start where the output's do in a cache line, mixing them splits no load. Wide
  /// pixels would have their stores split instead.
  int64_t ring_shift(const Rows& output) const {
    if (channels_ > kNeighbourLanes || written_floats_ > 0) return 0;
    return static_cast<int64_t>(reinterpret_cast<uintptr_t>(output.first) / kFloatBytes %
                                kLineFloats);
  }

  /// Gives `mix_neighbours` the pixels that it can do, and the others to `mix_rest(part, out)`.
  template <class MixRest>
  void mix_dense(MixNeighboursCall call, Interval pixels, float* out,
                 const MixRest& mix_rest) const {
    const int64_t begin = pixels.begin;
    const int64_t end = std::min(std::ssize(neighbours_.offsets), pixels.end);
    if (end - begin < kNeighbourLanes) return mix_rest(pixels, out);
    call.pixels = end - begin;
    call.channels = channels_;
    call.offsets = &neighbours_.offsets[begin];
    call.left_weights = &neighbours_.left_weights[begin];
    call.right_weights = &neighbours_.right_weights[begin];
    call.out = out;
    kernels_.mix_neighbours(call);
    if (end < pixels.end) mix_rest({end, pixels.end}, out + call.pixels * channels_);
  }

  void mix_pixels(const float* row, Interval pixels, float* out, int64_t out_stride) const {
    const Resampling& table = images_.horizontal;
    const auto mix = [&](Interval part, float* to) {
      const int64_t entry = part.begin * table.taps;
      kernels_.mix_pixels({part.size(), channels_, table.taps, &table.indices[entry],
                           &table.weights[entry], row, input_stride_, to, out_stride});
    };
    if (out_stride != channels_ || neighbours_.empty()) return mix(pixels, out);
    mix_dense({.row = row}, pixels, out, mix);
  }

  void mix_at_once(const float* const* rows, int64_t y, Interval pixels, float* out) const {
    const Resampling& table = images_.horizontal;
    const float* row_weights = &images_.vertical.weights[2 * y];
    const bool bytes = images_.input.dtype == DType::u8;
    const auto tap = [&](int64_t entry, int64_t channel) {
      const int64_t i = table.indices[entry] * channels_ + channel;
      const auto value = [&](const float* row) -> float {
        return bytes ? reinterpret_cast<const uint8_t*>(row)[i] - images_.zero_point : row[i];
      };
      return (value(rows[0]) * row_weights[0] + value(rows[1]) * row_weights[1]) *
             table.weights[entry];
    };
    const auto mix_edge = [&](Interval part, float* to) {
      for (int64_t x = part.begin; x < part.end; ++x) {
        for (int64_t c = 0; c < channels_; ++c) *to++ = tap(2 * x, c) + tap(2 * x + 1, c);
      }
    };
    mix_dense({.row = rows[0],
               .second_row = rows[1],
               .row_weights = row_weights,
               .bytes = bytes,
               .zero_point = images_.zero_point},
              pixels, out, mix_edge);
  }

  void resample_row(const float* row, float* out, const MixWithAbove& then) const {
    if (!elements_) return mix_pixels(row, {0, width_}, out, channels_);
    kernels_.mix_elements({std::ssize(elements_->patterns), images_.horizontal.taps,
                           elements_->patterns.data(), elements_->indices.data(),
                           elements_->weights.data(), elements_->windows.data(), row, out, then});
  }

  /// Sets `ring.taps`. Without slots, those are the input rows themselves. True if it has also
  /// mixed them into `output`.
  bool gather_rows(const Rows& input, int64_t y, const Ring& ring, float* output) const {
    const auto read = [&](int64_t index) -> const float* {
      if (!images_.read_row || at_once_) return input.at(index);
      images_.read_row(input.at(index), ring.read);
      return ring.read;
    };
    const float** tap = ring.taps;
    MixWithAbove then;
    for (const int32_t index : vertical_indices(y)) {
      if (slots_ == 0) {
        *tap++ = read(index);
        continue;
      }
      const int64_t slot = index % slots_;
      float* resampled = ring.rows + slot * row_floats_;
      if (std::exchange(ring.held[slot], index) != index) {
        if (mixes_with_above_ && tap != ring.taps)
          then = {ring.taps[0], &images_.vertical.weights[2 * y], output, width_ * channels_};
        resample_row(read(index), resampled, then);
      }
      *tap++ = resampled;
    }
    return then.above != nullptr;
  }

  void extrapolate(int64_t y, Interval pixels, float* out) const {
    const std::vector<bool>& rows = images_.vertical.outside;
    const std::vector<bool>& columns = images_.horizontal.outside;
    const bool whole_row = !rows.empty() && rows[y];
    if (!whole_row && columns.empty()) return;
    for (int64_t x = pixels.begin; x < pixels.end; ++x, out += output_stride_) {
      if (whole_row || columns[x]) std::fill_n(out, channels_, images_.extrapolation);
    }
  }

  /// An epilogue takes its block from `spare`, since `output` may be one of its operands.
  void write_row(const float* const* taps, int64_t image, int64_t y, float* spare, float* output,
                 const Frame& frame) const {
    const Resampling& vertical = images_.vertical;
    const Epilogue& epilogue = images_.epilogue;
    const int64_t stride = output_stride_;
    const int64_t row = image * height_ + y;
    const int64_t block = epilogue.empty() ? width_ : divide_up(kBlockFloats, channels_);
    for_each_block({0, width_}, block, [&](Interval pixels) {
      float* out = epilogue.empty() ? output + pixels.begin * stride : spare;
      if (at_once_) {
        mix_at_once(taps, y, pixels, out);
      } else if (slots_ == 0) {
        mix_pixels(taps[0], pixels, out, stride);
      } else {
        kernels_.mix_rows({pixels.begin, pixels.size(), channels_, vertical.taps, taps,
                           &vertical.weights[y * vertical.taps], out, stride, stream_});
      }
      extrapolate(y, pixels, out);
      if (epilogue.empty()) return;
      if (images_.planar) {
        epilogue.apply(frame, {row, row + 1}, pixels, {out, width_, 1}, output + pixels.begin,
                       width_);
      } else {
        const int64_t final_stride = images_.output.strides[batch_axes_ + 1];
        epilogue.apply(frame, {row * width_ + pixels.begin, row * width_ + pixels.end},
                       {0, channels_}, {out, stride, 1}, output + pixels.begin * final_stride,
                       final_stride);
      }
    });
  }

  ImageResampling images_;
  ResizeKernels kernels_ = resize_kernels();
  int batch_axes_;
  int64_t height_;
  int64_t width_;
  int64_t channels_;
  int64_t row_floats_;
  int64_t read_floats_;
  int64_t written_floats_;
  /// Between pixels, as the kernels see them.
  int64_t input_stride_;
  int64_t output_stride_;
  std::optional<ElementTables> elements_;
  NeighbourTables neighbours_;
  /// True if both axes are mixed in one pass over the input.
  bool at_once_ = false;
  /// True if an output row is made together with the lower of its two rows.
  bool mixes_with_above_ = false;
  int64_t slots_ = 0;
  bool stream_ =
      images_.output.bytes() >= kStreamingBytes && images_.epilogue.empty() && !images_.write_row;
};

}  // namespace

RowResampler row_resampler(ImageResampling images) {
  Resampler resampler(std::move(images));
  return {resampler.rows(), resampler.cycles(), resampler.scratch_bytes(), std::move(resampler)};
}

Step resampling_step(const Machine& machine, ImageResampling images) {
  Step step{.kernel = "resize", .reads = {images.input}, .writes = {images.output}};
  const std::vector<View>& others = images.epilogue.reads();
  step.reads.insert(step.reads.end(), others.begin(), others.end());
  step.overwritable = others;
  RowResampler resampler = row_resampler(std::move(images));
  step.tasks = machine.tasks_for(resampler.rows, resampler.cycles);
  step.scratch_bytes = resampler.scratch_bytes;
  step.run = [resampler = std::move(resampler), tasks = step.tasks](int64_t task,
                                                                    const Frame& frame) {
    resampler.run(part_of(resampler.rows, tasks, task), frame);
  };
  return step;
}

}  // namespace tenon::cpu
