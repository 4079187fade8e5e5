#include "cpu/plan/stages/padded_band.h"

#include <cstring>

namespace tenon::cpu {

PaddedBand::PaddedBand(const Layer& layer, const Filter& filter, int64_t depth)
    : input_(layer.input),
      vertical_(layer.vertical),
      width_(layer.horizontal.inputs({0, layer.output.width}).size()),
      groups_(filter.groups),
      channels_(depth * groups_),
      element_bytes_(static_cast<int64_t>(size_of(filter.packed))),
      encoding_(filter.input),
      first_column_(std::max<int64_t>(0, -layer.horizontal.pad)),
      inside_{std::clamp<int64_t>(layer.horizontal.pad, 0, width_),
              std::clamp<int64_t>(layer.horizontal.pad + input_.width, 0, width_)} {
  if (filter.packed == DType::i16) center_ = rescale_kernels().to_shorts;
  if (filter.packed == DType::i8) {
    center_ = rescale_kernels().to_unsigned;
    fill_ = static_cast<uint8_t>(encoding_.zero_point + (encoding_.dtype == DType::i8 ? 128 : 0));
  }
}

// The rows that the windows span or, where a dilation or stride skips most, one for each tap.
int64_t PaddedBand::rows_for(int64_t output_rows) const {
  return std::min(vertical_.inputs({0, output_rows}).size(), output_rows * vertical_.size);
}

PaddedBand::Strides PaddedBand::copy(const Image& in, Interval output_rows, std::byte* to) const {
  const Interval span = vertical_.inputs(output_rows);
  const int64_t rows = rows_for(output_rows.size());
  const bool whole_span = rows == span.size();
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t y =
        whole_span ? span.begin + i
                   : vertical_.input(output_rows.begin + i / vertical_.size, i % vertical_.size);
    copy_row(in, y, to + i * row_bytes());
  }
  const int64_t row = width_ * channels_;
  const bool planar = is_planar(in);
  return {(whole_span ? vertical_.stride : vertical_.size) * row,
          (whole_span ? vertical_.dilation : 1) * row, planar ? 1 : channels_, planar ? width_ : 1};
}

void PaddedBand::copy_row(const Image& in, int64_t y, std::byte* to) const {
  if (y < 0 || y >= input_.height || inside_.empty()) {
    std::memset(to, fill_, row_bytes());
    return;
  }
  const bool planar = is_planar(in);
  const int64_t pixel = (planar ? 1 : channels_) * element_bytes_;
  for (int64_t plane = 0; plane < (planar ? channels_ : 1); ++plane, to += width_ * pixel) {
    if (inside_.begin > 0) std::memset(to, fill_, inside_.begin * pixel);
    copy_pixels(in, in.at(y, first_column_ * in.pixel_stride + plane * in.channel_stride),
                to + inside_.begin * pixel);
    if (inside_.end < width_)
      std::memset(to + inside_.end * pixel, fill_, (width_ - inside_.end) * pixel);
  }
}

void PaddedBand::copy_pixels(const Image& in, const std::byte* from, std::byte* to) const {
  if (center_) {
    // Extra channels meet weights of zero.
    const int64_t parts = channels_ == input_.channels ? 1 : groups_;
    const int64_t channels = input_.channels / parts;
    for (int64_t part = 0; part < parts; ++part) {
      center_({from + part * channels * in.channel_stride, encoding_, inside_.size(), channels,
               in.pixel_stride, in.channel_stride, to + part * (channels_ / parts) * element_bytes_,
               channels_});
    }
    return;
  }
  const int64_t pixel = (is_planar(in) ? 1 : channels_) * element_bytes_;
  const int64_t source_pixel = in.pixel_stride * element_bytes_;
  if (source_pixel == pixel) {
    std::memcpy(to, from, inside_.size() * pixel);
    return;
  }
  for (int64_t x = 0; x < inside_.size(); ++x)
    std::memcpy(to + x * pixel, from + x * source_pixel, pixel);
}

}  // namespace tenon::cpu
