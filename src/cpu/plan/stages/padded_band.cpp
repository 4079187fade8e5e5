#include "cpu/plan/stages/padded_band.h"

#include <cstring>

namespace tenon::cpu {

PaddedBand::PaddedBand(const Layer& layer, int64_t channels, int64_t element_bytes, uint8_t fill)
    : input_(layer.input),
      vertical_(layer.vertical),
      width_(layer.horizontal.inputs({0, layer.output.width}).size()),
      channels_(channels),
      element_bytes_(element_bytes),
      fill_(fill),
      first_column_(std::max<int64_t>(0, -layer.horizontal.pad)),
      inside_{std::clamp<int64_t>(layer.horizontal.pad, 0, width_),
              std::clamp<int64_t>(layer.horizontal.pad + input_.width, 0, width_)} {}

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
  const bool planar = in.channel_stride != 1;
  return {(whole_span ? vertical_.stride : vertical_.size) * row,
          (whole_span ? vertical_.dilation : 1) * row, planar ? 1 : channels_, planar ? width_ : 1};
}

void PaddedBand::copy_row(const Image& in, int64_t y, std::byte* to) const {
  if (y < 0 || y >= input_.height || inside_.empty()) {
    std::memset(to, fill_, row_bytes());
    return;
  }
  const bool planar = in.channel_stride != 1;
  const int64_t pixel = (planar ? 1 : channels_) * element_bytes_;
  const int64_t source_pixel = in.pixel_stride * element_bytes_;
  const std::byte* from =
      in.data + in.row_offset(y) * element_bytes_ + first_column_ * source_pixel;
  for (int64_t plane = 0; plane < (planar ? channels_ : 1); ++plane) {
    std::memset(to, fill_, inside_.begin * pixel);
    if (source_pixel == pixel && channels_ == input_.channels) {
      std::memcpy(to + inside_.begin * pixel, from, inside_.size() * pixel);
    } else {
      // Extra channels meet weights of zero, and only integers have them.
      for (int64_t x = 0; x < inside_.size(); ++x) {
        std::memcpy(to + (inside_.begin + x) * pixel, from + x * source_pixel,
                    (planar ? 1 : input_.channels) * element_bytes_);
      }
    }
    std::memset(to + inside_.end * pixel, fill_, (width_ - inside_.end) * pixel);
    from += in.channel_stride * element_bytes_;
    to += width_ * pixel;
  }
}

}  // namespace tenon::cpu
