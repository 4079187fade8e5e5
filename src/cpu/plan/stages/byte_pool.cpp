#include "cpu/kernels/byte_pool.h"

#include <fmt/format.h>

#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {
namespace {

class BytePoolStage final : public Stage {
 public:
  BytePoolStage(const Layer& layer, const Machine& machine) : horizontal_(layer.horizontal) {
    input = layer.input;
    output = layer.output;
    vertical = layer.vertical;
    name = fmt::format("maxpool{}x{}-int8", vertical.size, horizontal_.size);
    scratch_bytes = vertical.size * static_cast<int64_t>(sizeof(uint8_t*));
    const int64_t vectors =
        output.height * output.width * divide_up(output.channels, 4 * machine.lanes);
    cycles = static_cast<double>(vectors * (vertical.size * horizontal_.size + 6));
  }

  void run(const Frame& frame, const Region& region, const Image& in,
           const Image& out) const override {
    auto* rows = reinterpret_cast<const uint8_t**>(frame.scratch);
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      size_t count = 0;
      for (int64_t tap = 0; tap < vertical.size; ++tap) {
        const int64_t row = vertical.input(y, tap);
        if (row >= 0 && row < input.height) rows[count++] = in.row<const uint8_t>(row);
      }
      kernel_({.rows = {rows, count},
               .is_signed = input.dtype == DType::i8,
               .input_width = input.width,
               .pixel_stride = in.pixel_stride,
               .channels = input.channels,
               .taps = horizontal_.size,
               .stride = horizontal_.stride,
               .dilation = horizontal_.dilation,
               .pad = horizontal_.pad,
               .out = out.row<uint8_t>(y),
               .width = output.width,
               .out_stride = out.pixel_stride});
    }
  }

 private:
  Sliding horizontal_;
  BytePoolKernel kernel_ = byte_pool_kernel();
};

}  // namespace

StagePointer byte_pool_stage(const Layer& layer, const Machine& machine) {
  return std::make_shared<BytePoolStage>(layer, machine);
}

}  // namespace tenon::cpu
