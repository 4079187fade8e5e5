#include "cpu/plan/stages/patches.h"

namespace tenon::cpu {

PatchProduct::PatchProduct(const Layer& layer, Filter filter)
    : input_(layer.input),
      vertical_(layer.vertical),
      horizontal_(layer.horizontal),
      filter_(std::move(filter)) {}

int64_t PatchProduct::scratch_bytes() const {
  return (depth_ + filter_.weights.shape()[0]) * width_ * static_cast<int64_t>(sizeof(float));
}

void PatchProduct::gather(const Image& in, int64_t y, Interval columns, float* panel) const {
  const int64_t width = round_up(columns.size(), kernels_.lanes);
  const int64_t taps = vertical_.size * horizontal_.size;
  std::fill_n(panel, depth_ * width, 0.0F);
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t row = vertical_.input(y, tap / horizontal_.size);
    if (row < 0 || row >= input_.height) continue;
    for (int64_t i = 0; i < columns.size(); ++i) {
      const int64_t column = horizontal_.input(columns.begin + i, tap % horizontal_.size);
      if (column < 0 || column >= input_.width) continue;
      const float* from = in.row<const float>(row) + column * in.pixel_stride;
      for (int64_t channel = 0; channel < input_.channels; ++channel) {
        panel[(channel * taps + tap) * width + i] = from[channel];
      }
    }
  }
}

void PatchProduct::run(const Frame& frame, const Image& in, int64_t y, Interval columns,
                       Interval channels, const AddAndClamp& finish, int64_t pixel, float* out,
                       int64_t out_stride) const {
  auto* panel = reinterpret_cast<float*>(frame.scratch);
  float* sums = panel + depth_ * width_;
  const float* bias =
      filter_.bias ? filter_.bias->values<const float>().data() + channels.begin : nullptr;
  for (int64_t done = 0; done < columns.size(); done += width_) {
    const int64_t count = std::min(width_, columns.size() - done);
    gather(in, y, {columns.begin + done, columns.begin + done + count}, panel);
    kernels_.floats(
        {.rows = channels.size(),
         .columns = count,
         .depth = depth_,
         .input = filter_.weights.values<const float>().data() + channels.begin * depth_,
         .input_stride = depth_,
         .weights = panel,
         .out = sums,
         .out_stride = width_});
    for (int64_t i = 0; i < count; ++i) {
      const float* addend = finish.addend_at(frame, pixel + done + i, channels.begin);
      for (int64_t channel = 0; channel < channels.size(); ++channel) {
        const float sum = sums[channel * width_ + i] + (bias ? bias[channel] : 0) +
                          (addend ? addend[channel] : 0);
        out[(done + i) * out_stride + channel] = std::min(std::max(sum, finish.low), finish.high);
      }
    }
  }
}

}  // namespace tenon::cpu
