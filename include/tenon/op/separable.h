#pragma once

#include <algorithm>

#include "tenon/op/loops.h"

namespace tenon::op {

/// An input's share in an output, along one axis. An index beyond an edge stands for that edge, and
/// a tap whose weight is 0 is not read.
struct Tap {
  int64_t index;
  float weight;
};

template <size_t Count>
using Taps = std::array<Tap, Count>;

/// Portable kernels that give `taps` for the height and the width of [batch, channels, height,
/// width].
namespace detail {

inline constexpr int kHeight = 2;
inline constexpr int kWidth = 3;

/// One output's taps along an axis, with indices inside the image.
template <class Kernel, class Image>
TENON_PORTABLE auto taps_inside(const Kernel& kernel, const Image& image, int axis, int64_t index,
                                int64_t outputs) {
  auto taps = kernel.taps(axis, index, image.size(axis), outputs);
  for (Tap& tap : taps) tap.index = std::min(std::max<int64_t>(tap.index, 0), image.size(axis) - 1);
  return taps;
}

/// One element by itself, as a GPU's thread computes it.
template <class Kernel, class Image>
TENON_PORTABLE float filtered(const Kernel& kernel, const Position<4>& at, const Image& image) {
  const auto columns = taps_inside(kernel, image, kWidth, at[kWidth], at.size(kWidth));
  float sum = -0.0F;
  for (const Tap row : taps_inside(kernel, image, kHeight, at[kHeight], at.size(kHeight))) {
    if (row.weight == 0) continue;
    float line = -0.0F;
    for (const Tap column : columns) {
      if (column.weight != 0) line += column.weight * image(at[0], at[1], row.index, column.index);
    }
    sum += row.weight * line;
  }
  return sum;
}

/// The same on a CPU, for a strip of the output's columns. Each input line is filtered along the
/// width once, and kept while the output lines that follow are mixed from it.
template <class Kernel, class Image, class Output>
class Strip {
  using Element = std::remove_pointer_t<decltype(Output::data)>;
  static constexpr size_t kTaps =
      std::tuple_size_v<decltype(std::declval<Kernel>().taps(0, 0, 0, 0))>;
  /// A pixel of fewer channels is computed as this many, which is one vector.
  static constexpr int64_t kNarrow = 4;
  /// The kept lines and the tables fit in an L1 cache.
  static constexpr int64_t kMostFloats = 4096 / kTaps;
  static constexpr int64_t kMostPixels = 1024 / kTaps;
  static_assert(kMostPixels > 0, "a kernel may have at most 1024 taps");

 public:
  /// The widest strip, for pixels that are stored with so many channels. It may be 0.
  static int64_t pixels_for(int64_t channels) {
    return std::min(kMostPixels, kMostFloats / channels);
  }

  Strip(const Kernel& kernel, const Image& image, const Output& output, int64_t channels,
        int64_t first, int64_t pixels)
      : kernel_(kernel),
        image_(image),
        output_(output),
        channels_(channels),
        first_(first),
        pixels_(pixels) {
    for (int64_t pixel = pixels - 1; pixel >= 0; --pixel) {
      const Used used = used_taps(kWidth, first + pixel);
      counts_[pixel] = used.count;
      const bool continues = pixel + 1 < pixels && counts_[pixel + 1] == used.count;
      run_ends_[pixel] = continues ? run_ends_[pixel + 1] : pixel + 1;
      for (size_t tap = 0; tap < kTaps; ++tap) {
        offsets_[pixel][tap] = used.taps[tap].index * channels;
        weights_[pixel][tap] = used.taps[tap].weight;
      }
    }
    held_.fill(-1);
  }

  /// Writes those of the output's elements `begin` to `end` - 1 that lie in the strip.
  void cover(int64_t begin, int64_t end) {
    const int64_t height = output_.size(kHeight);
    const int64_t line_size = output_.size(kWidth) * channels_;
    for (int64_t line = begin / line_size; line * line_size < end; ++line) {
      const int64_t start = line * line_size + first_ * channels_;
      const Used rows = used_taps(kHeight, line % height);
      const auto lines = filtered_lines(rows, line / height * image_.size(kHeight));
      const int64_t skipped = std::max<int64_t>(begin - start, 0);
      const int64_t stop = std::min(pixels_ * channels_, end - start);
      Element* out = output_.data + start;
      with_count(rows.count, [&]<size_t... Each>(std::index_sequence<Each...>) {
        TENON_INDEPENDENT_ITERATIONS
        for (int64_t i = skipped; i < stop; ++i) {
          out[i] = (-0.0F + ... + (rows.taps[Each].weight * lines[Each][i]));
        }
      });
    }
  }

 private:
  /// The taps that have weight, which come first.
  struct Used {
    Taps<kTaps> taps{};
    size_t count = 0;
  };

  Used used_taps(int axis, int64_t index) const {
    Used used;
    for (const Tap tap : taps_inside(kernel_, image_, axis, index, output_.size(axis))) {
      if (tap.weight != 0) used.taps[used.count++] = tap;
    }
    return used;
  }

  /// Calls `work` with the sequence from 0 to `count` - 1.
  template <size_t Most = kTaps, class Work>
  static void with_count(size_t count, const Work& work) {
    if constexpr (Most > 0) {
      if (count < Most) return with_count<Most - 1>(count, work);
    }
    work(std::make_index_sequence<Most>{});
  }

  /// Lines are counted through all images, and the one that `rows` refer to starts at `top`.
  std::array<const float*, kTaps> filtered_lines(const Used& rows, int64_t top) {
    const auto is_spare = [&](int64_t line) {
      return std::none_of(rows.taps.begin(), rows.taps.begin() + rows.count,
                          [&](const Tap& tap) { return top + tap.index == line; });
    };
    const auto claim = [&](int64_t line) {
      *std::find_if(held_.begin(), held_.end(), is_spare) = line;
      return find(line);
    };
    const bool needs_every_line = output_.size(kHeight) >= image_.size(kHeight);
    std::array<const float*, kTaps> lines{};
    for (size_t tap = 0; tap < rows.count; ++tap) {
      const int64_t line = top + rows.taps[tap].index;
      if (find(line) == nullptr) {
        // A narrow pixel costs less than reading its taps, so two lines share that.
        if (needs_every_line && is_narrow(line + 1) && find(line + 1) == nullptr) {
          filter(line, std::array{claim(line), claim(line + 1)}, kNarrow);
        } else if (is_narrow(line)) {
          filter(line, std::array{claim(line)}, kNarrow);
        } else {
          filter(line, std::array{claim(line)}, channels_);
        }
      }
      lines[tap] = find(line);
    }
    return lines;
  }

  /// Null if that line is not held.
  float* find(int64_t line) {
    const auto slot = std::find(held_.begin(), held_.end(), line);
    return slot == held_.end() ? nullptr : lines_[slot - held_.begin()];
  }

  /// The lanes beyond a narrow pixel read those that follow, of which the last line has too few.
  bool is_narrow(int64_t line) const {
    const int64_t lines = image_.size(0) * image_.size(1) / channels_ * image_.size(kHeight);
    return channels_ <= kNarrow && (lines - line - 1) * image_.size(kWidth) * channels_ >= kNarrow;
  }

  /// Filters the input's lines from `first` on along the width.
  template <size_t Lines>
  void filter(int64_t first, const std::array<float*, Lines> results, int64_t lanes) const {
    const int64_t line_size = image_.size(kWidth) * channels_;
    const auto* const start = image_.data + first * line_size;
    for (int64_t pixel = 0, place = 0; pixel < pixels_;) {
      const int64_t end = run_ends_[pixel];
      with_count(counts_[pixel], [&]<size_t... Each>(std::index_sequence<Each...>) {
        for (; pixel < end; ++pixel, place += channels_) {
          // One by one: a copy of all weights at once would pass through an integer register.
          [[maybe_unused]] const std::array<float, kTaps> weights{weights_[pixel][Each]...};
          [[maybe_unused]] const auto offsets = offsets_[pixel];
          for (size_t line = 0; line < Lines; ++line) {
            [[maybe_unused]] const auto* from = start + line * line_size;
            float* to = results[line] + place;
            TENON_INDEPENDENT_ITERATIONS
            for (int64_t i = 0; i < lanes; ++i) {
              to[i] = (-0.0F + ... + (weights[Each] * static_cast<float>(from[offsets[Each] + i])));
            }
          }
        }
      });
    }
  }

  Kernel kernel_;
  Image image_;
  Output output_;
  int64_t channels_;
  int64_t first_;
  int64_t pixels_;
  std::array<uint16_t, kMostPixels> counts_;
  /// The next pixel that has another number of taps.
  std::array<uint16_t, kMostPixels> run_ends_;
  std::array<std::array<int64_t, kTaps>, kMostPixels> offsets_;
  std::array<std::array<float, kTaps>, kMostPixels> weights_;
  /// The input line that each of `lines_` holds. One more than an output needs is filtered ahead.
  std::array<int64_t, kTaps + 1> held_;
  alignas(64) float lines_[kTaps + 1][kMostFloats + 4 * kNarrow];
};

}  // namespace detail
}  // namespace tenon::op
