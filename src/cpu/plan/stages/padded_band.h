#pragma once

#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {

/// A copy of the input that a band of output rows needs, with the padding filled in, so that every
/// window is whole and has its taps at the same offsets.
class PaddedBand {
 public:
  /// Offsets in the copy, in elements: from one output to the next, and from one tap to the next.
  struct Strides {
    int64_t output_row;
    int64_t tap_row;
    int64_t pixel;
    int64_t channel;
  };

  /// Integers come out as the filter's kernel takes them. Each of its groups gets `depth` channels,
  /// which may be more than the input has.
  PaddedBand(const Layer& layer, const Filter& filter, int64_t depth);

  /// The byte that padding is made of.
  uint8_t fill() const { return fill_; }
  int64_t bytes(int64_t output_rows) const { return rows_for(output_rows) * row_bytes(); }

  /// An input of floats whose channels are planes stays so within each row.
  Strides copy(const Image& in, Interval output_rows, std::byte* to) const;

 private:
  int64_t row_bytes() const { return width_ * channels_ * element_bytes_; }
  int64_t rows_for(int64_t output_rows) const;
  void copy_row(const Image& in, int64_t y, std::byte* to) const;
  void copy_pixels(const Image& in, const std::byte* from, std::byte* to) const;
  bool is_planar(const Image& in) const { return !center_ && in.channel_stride != 1; }

  Extent input_;
  Sliding vertical_;
  int64_t width_;
  int64_t groups_;
  int64_t channels_;
  int64_t element_bytes_;
  uint8_t fill_ = 0;
  Encoding encoding_;
  /// Set for integers.
  void (*center_)(const CenterCall&) = nullptr;
  /// The input's first column that is needed, and the copy's columns that hold input.
  int64_t first_column_;
  Interval inside_;
};

}  // namespace tenon::cpu
