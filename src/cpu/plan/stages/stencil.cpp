#include "cpu/kernels/stencil.h"

#include <fmt/format.h>

#include "cpu/plan/stages/weight_packs.h"

namespace tenon::cpu {
namespace {

/// One over the number of taps in `counted`, for each output along an axis.
std::vector<float> reciprocal_counts(const Sliding& sliding, int64_t outputs, Interval counted) {
  std::vector<float> reciprocals(outputs);
  for (int64_t output = 0; output < outputs; ++output) {
    float count = 0;
    for (int64_t tap = 0; tap < sliding.size; ++tap) {
      const int64_t position = sliding.input(output, tap);
      if (position >= counted.begin && position < counted.end) ++count;
    }
    reciprocals[output] = 1 / count;
  }
  return reciprocals;
}

class StencilStage final : public Stage {
 public:
  StencilStage(std::string_view kind, StencilKernels::Kernel kernel, Layer layer,
               const Machine& machine)
      : kernel_(kernel),
        horizontal_(layer.horizontal),
        lanes_(machine.lanes),
        epilogue_(std::move(layer.epilogue)) {
    input = layer.input;
    output = layer.output;
    vertical = layer.vertical;
    name = fmt::format("{}{}x{}", kind, vertical.size, horizontal_.size);
    reads = epilogue_.reads();
    in_registers_ = epilogue_.extract(false);
    mixing = Mixing::none;
    scratch_bytes = vertical.size * static_cast<int64_t>(sizeof(float*));
    estimate();
  }

  void set_filter(const Filter& filter, PackCache& packs) {
    group_ = output.channels / filter.groups;
    estimate();
    const int64_t across = horizontal_.size;
    const int64_t taps = vertical.size * across * group_;
    const int64_t padded = round_up(output.channels, lanes_);
    weights_ = packs.find(filter.weights, "depthwise", filter.keyed({lanes_}), [&] {
      Tensor pack = allocate_pack(DType::f32, padded * taps);
      const std::span<float> to = pack.values<float>();
      std::ranges::fill(to, 0.0F);
      const auto copy = [&](const auto* from) {
        for (int64_t channel = 0; channel < output.channels; ++channel) {
          float* own = &to[round_down(channel, lanes_) * taps + channel % lanes_];
          for (int64_t member = 0; member < group_; ++member) {
            for (int64_t y = 0; y < vertical.size; ++y) {
              for (int64_t x = 0; x < across; ++x) {
                own[((y * group_ + member) * across + x) * lanes_] =
                    static_cast<float>(*from++ - filter.zero_point_of(channel));
              }
            }
          }
        }
      };
      if (filter.packed == DType::f32) {
        copy(filter.weights.values<float>().data());
      } else {
        filter.with_integers(copy);
      }
      return pack;
    });
    weight_bytes = static_cast<int64_t>(weights_->bytes());
    bias_.resize(padded);
    if (!filter.bias) return;
    if (filter.packed == DType::f32) {
      std::ranges::copy(filter.bias->values<float>(), bias_.begin());
    } else {
      std::ranges::copy(filter.bias->values<int32_t>(), bias_.begin());
    }
  }

  void set_divisors(const prim::Pool& pool) {
    const auto counted = [&](int axis, int64_t size) {
      const prim::Window& window = pool.windows[axis];
      return pool.count_padding
                 ? Interval{-window.pad_before.value(), size + window.pad_after.value()}
                 : Interval{0, size};
    };
    row_scales_ = reciprocal_counts(vertical, output.height, counted(0, input.height));
    column_scales_ = reciprocal_counts(horizontal_, output.width, counted(1, input.width));
  }

  void run(const Frame& frame, const Region& region, const Image& in,
           const Image& out) const override {
    auto* rows = reinterpret_cast<const float**>(frame.scratch);
    StencilCall call{
        .input_width = input.width,
        .pixel_stride = in.pixel_stride,
        .taps = horizontal_.size,
        .stride = horizontal_.stride,
        .dilation = horizontal_.dilation,
        .pad = horizontal_.pad,
        .group = group_,
        .weight_stride = weights_ ? vertical.size * group_ * horizontal_.size * lanes_ : 0,
        .column_scales = column_scales_.data(),
        .width = output.width,
        .out_stride = out.pixel_stride,
        .low = in_registers_.low,
        .high = in_registers_.high};
    const int64_t channel = region.channels.begin;
    call.offset = channel;
    call.channels = region.channels.size();
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      int64_t skipped = 0;
      size_t count = 0;
      for (int64_t tap = 0; tap < vertical.size; ++tap) {
        const int64_t row = vertical.input(y, tap);
        if (row < 0) ++skipped;
        if (row >= 0 && row < input.height) rows[count++] = in.row<const float>(row);
      }
      call.rows = {rows, count};
      if (weights_) {
        call.weights = static_cast<const float*>(weights_->data()) +
                       (channel * vertical.size + skipped * lanes_) * group_ * call.taps;
        call.bias = &bias_[channel];
      }
      if (!row_scales_.empty()) call.row_scale = row_scales_[y];
      call.out = out.row<float>(y) + channel;
      kernel_(call);
      const int64_t pixel = first_pixel(region.image, y);
      epilogue_.apply(frame, {pixel, pixel + output.width}, region.channels, call.out,
                      call.out_stride);
    }
  }

 private:
  void estimate() {
    const auto taps = static_cast<double>(vertical.size * horizontal_.size * group_);
    const auto elements = static_cast<double>(output.height * output.row_size());
    flops = 2 * taps * elements;
    cycles =
        (taps * 0.7 + 2 + epilogue_.cycles_per_vector()) * elements / static_cast<double>(lanes_);
  }

  StencilKernels::Kernel kernel_;
  Sliding horizontal_;
  int64_t lanes_;
  int64_t group_ = 1;
  Epilogue epilogue_;
  AddAndClamp in_registers_;

  Pack weights_;
  std::vector<float> bias_;
  std::vector<float> row_scales_;
  std::vector<float> column_scales_;
};

}  // namespace

bool suits_stencil(const Layer& layer, const Filter& filter, const Machine& machine) {
  if (layer.input.channels != layer.output.channels) return false;
  const int64_t group = layer.input.channels / filter.groups;
  const Sliding& along = layer.horizontal;
  return group == 1 ||
         (filter.groups > 1 && filter.packed == DType::f32 && machine.lanes % group == 0 &&
          along.size == 3 && along.stride <= 2 && along.dilation == 1);
}

StagePointer depthwise_stage(Layer layer, const Filter& filter, const Machine& machine,
                             PackCache& packs) {
  const char* kind = filter.groups == layer.input.channels ? "depthwise" : "grouped";
  auto stage =
      std::make_shared<StencilStage>(kind, stencil_kernels().convolve, std::move(layer), machine);
  stage->set_filter(filter, packs);
  return stage;
}

StagePointer pool_stage(Layer layer, const prim::Pool& pool, const Machine& machine) {
  if (pool.kind == prim::Pool::Kind::max) {
    return std::make_shared<StencilStage>("maxpool", stencil_kernels().maximum, std::move(layer),
                                          machine);
  }
  auto stage = std::make_shared<StencilStage>("averagepool", stencil_kernels().average,
                                              std::move(layer), machine);
  stage->set_divisors(pool);
  return stage;
}

}  // namespace tenon::cpu
