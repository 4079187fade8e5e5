#include <fmt/format.h>

#include "base/memory.h"
#include "cpu/plan/products/product.h"
#include "cpu/plan/stages/padded_band.h"

namespace tenon::cpu {
namespace {

// Whole tiles of every shape, and whole blocks of the expression machine.
constexpr int64_t kPixelGrain = 24;
constexpr int64_t kMostPixels = 16 * kPixelGrain;
// Sums are 32 bits in every type.
constexpr int64_t kSumBytes = 4;
// Whole vectors of bytes.
constexpr int64_t kConvertedChannels = 64;

class DirectStage final : public Stage {
 public:
  DirectStage(Layer layer, const Filter& filter, const Machine& machine, PackCache& packs)
      : horizontal_(layer.horizontal),
        groups_(filter.groups),
        element_bytes_(static_cast<int64_t>(size_of(filter.packed))),
        depth_(round_up(layer.input.channels / groups_, kSumBytes / element_bytes_)),
        taps_(layer.vertical.size * horizontal_.size),
        method_(direct_method(layer, filter, machine)),
        band_(layer, filter, depth_),
        epilogue_(std::move(layer.epilogue)),
        epilogue_bytes_(machine.l1_bytes / 2) {
    input = layer.input;
    output = layer.output;
    vertical = layer.vertical;
    reads = epilogue_.reads();
    in_registers_ = epilogue_.extract(!layer.bias);
    if (in_registers_.addend) overwritable = {*in_registers_.addend};
    // With a stride of 0, all pixels share the addend.
    if (layer.bias) reads.push_back(in_registers_.addend.emplace(*layer.bias));

    const bool takes_as_stored =
        filter.packed == DType::f32 ||
        (filter.packed == DType::i8 && input.dtype == DType::u8 && input.channels > kMostPlanes);
    const auto inside = [](const Sliding& sliding, int64_t outputs, int64_t inputs) {
      return sliding.pad == 0 && sliding.inputs({0, outputs}).end <= inputs;
    };
    copies_ = vertical.size > 1 || !inside(vertical, output.height, input.height) ||
              !inside(horizontal_, output.width, input.width) ||
              depth_ * groups_ != input.channels || !takes_as_stored;
    pack(filter, machine, packs);
    choose_blocks(machine);
    estimate(machine);
  }

  void run(const Frame& frame, const Region& region, const Image& in,
           const Image& out) const override {
    auto* offsets = reinterpret_cast<int64_t*>(frame.scratch);
    int64_t* runs = offsets + 2 * block_pixels_;
    std::byte* copy = frame.scratch + tables_bytes_ + prepared_bytes_ + sums_bytes_;

    const Interval own_panels = panels_of(region.channels);
    const int64_t bands = copies_ ? divide_up(region.rows.size(), copied_rows_) : 1;
    for (int64_t index = 0; index < bands; ++index) {
      const Interval part = part_of(region.rows.size(), bands, index);
      const Interval rows{region.rows.begin + part.begin, region.rows.begin + part.end};
      const PaddedBand::Strides strides =
          copies_ ? band_.copy(in, rows, copy)
                  : PaddedBand::Strides{0, 0, in.pixel_stride, in.channel_stride};
      const auto row_offset = [&](int64_t i) {
        return copies_ ? i * strides.output_row : in.row_offset(vertical.input(rows.begin + i, 0));
      };

      // Kernel rows that see only padding add nothing, unless that is a zero point.
      const Interval kernel_rows = element_bytes_ == 1 ? Interval{0, vertical.size}
                                                       : vertical.useful_taps(rows, input.height);
      DotCall call = describe_taps(strides, kernel_rows, runs);
      call.input_stride = horizontal_.stride * strides.pixel;
      const int64_t row_span = output.width * call.input_stride;
      const bool evenly_spaced =
          row_offset(rows.size() - 1) - row_offset(0) == (rows.size() - 1) * row_span &&
          (rows.size() < 2 || row_offset(1) - row_offset(0) == row_span);
      const int64_t pixels = rows.size() * output.width;
      const int64_t blocks = std::max<int64_t>(1, (pixels + block_pixels_ / 2) / block_pixels_);
      for (int64_t block = 0; block < blocks; ++block) {
        const Interval own = part_of(pixels, blocks, block, kPixelGrain);
        const std::byte* source = copies_ ? copy : in.data;
        if (evenly_spaced) {
          source += (row_offset(0) + own.begin * call.input_stride) * element_bytes_;
        } else {
          call.row_offsets = offsets;
          for (int64_t pixel = own.begin, y = pixel / output.width; pixel < own.end; ++y) {
            const int64_t start = row_offset(y) - y * row_span;
            for (const int64_t end = std::min(own.end, (y + 1) * output.width); pixel < end;
                 ++pixel) {
              offsets[pixel - own.begin] = start + pixel * call.input_stride;
            }
          }
        }
        call.rows = own.size();
        run_block(frame, call, {source, depth_ * strides.channel * element_bytes_, kernel_rows},
                  own_panels, first_pixel(region.image, rows.begin) + own.begin,
                  {out.at(rows.begin, own.begin * out.pixel_stride), out.pixel_stride});
      }
    }
  }

 private:
  struct Source {
    const std::byte* data;
    int64_t group_bytes;
    Interval kernel_rows;
  };

  struct Target {
    std::byte* data;
    int64_t stride;
  };

  bool is_plain() const { return method_.kind == Method::Kind::plain; }

  /// A call with the longest runs that these strides allow, whose offsets it puts in `runs`.
  DotCall describe_taps(const PaddedBand::Strides& strides, Interval kernel_rows,
                        int64_t* runs) const {
    const bool planar = strides.channel != 1;
    const bool rows_are_runs =
        is_plain() && !planar && horizontal_.dilation == 1 && strides.pixel == depth_;
    size_t count = 0;
    for (int64_t y = kernel_rows.begin; y < kernel_rows.end; ++y) {
      for (int64_t x = 0; x < (rows_are_runs ? 1 : horizontal_.size); ++x) {
        for (int64_t channel = 0; channel < (planar ? depth_ : 1); ++channel) {
          runs[count++] = y * strides.tap_row + x * horizontal_.dilation * strides.pixel +
                          channel * strides.channel;
        }
      }
    }
    return {.depth = planar ? 1 : depth_ * (rows_are_runs ? horizontal_.size : 1),
            .runs = {runs, count},
            .addend_stride = in_registers_.addend_stride,
            .low = in_registers_.low,
            .high = in_registers_.high};
  }

  /// Some pixels through some panels, and through the epilogue before they leave L1.
  void run_block(const Frame& frame, DotCall& call, const Source& source, Interval own,
                 int64_t pixel, const Target& out) const {
    const auto weights = [&](const Panel& panel) {
      return product_->weights(panel, {source.kernel_rows.begin * horizontal_.size,
                                       source.kernel_rows.end * horizontal_.size});
    };
    std::byte* prepared = frame.scratch + tables_bytes_;
    call.input = source.data;
    product_->prepare(call, prepared);
    int64_t finished = panels[own.begin].channels.begin;
    const auto target = [&] { return out.data + finished * output.element_bytes(); };
    // Sums that are to be converted wait in the scratch memory.
    const auto sums = [&] { return sums_bytes_ > 0 ? prepared + prepared_bytes_ : target(); };
    call.out_stride = sums_bytes_ > 0 ? sums_stride_ : out.stride;
    for (int64_t index = own.begin; index < own.end; ++index) {
      const Panel& panel = panels[index];
      const bool last = index + 1 == own.end;
      call.columns = panel.channels.size();
      call.input = source.data + panel.group * source.group_bytes;
      call.weights = weights(panel).data();
      call.prefetch = weights(panels[last ? own.begin : index + 1]);
      call.bias = static_cast<const std::byte*>(bias_.data()) + panel.start * kSumBytes;
      call.addend = in_registers_.addend_at(frame, pixel, panel.channels.begin);
      call.out = sums() + (panel.channels.begin - finished) * kSumBytes;
      product_->multiply(call, prepared);
      const int64_t waiting = panel.channels.end - finished;
      if (last || (sums_bytes_ > 0 ? waiting >= kConvertedChannels
                                   : waiting * call.rows * kSumBytes >= epilogue_bytes_)) {
        if (!epilogue_.empty())
          epilogue_.apply(frame, {pixel, pixel + call.rows}, {finished, panel.channels.end},
                          {sums(), call.out_stride, 1}, target(), out.stride);
        finished = panel.channels.end;
      }
    }
  }

  void pack(const Filter& filter, const Machine& machine, PackCache& packs) {
    const Extent window{vertical.size, horizontal_.size, input.channels / groups_};
    const auto fill = [&](const Panel& panel, std::byte* to) {
      pack_weights(filter, panel, window, to);
    };
    product_ = make_product(method_.kind,
                            {filter,
                             window,
                             output.channels,
                             taps_,
                             "direct",
                             {groups_, machine.lanes, filter.first, window.height, window.width},
                             fill},
                            machine, packs);
    panels = product_->panels();
    bias_ = pack_bias(filter, product_->panels());
    if (filter.packed != DType::i8) return;

    // The zero point's share of each sum is a constant, since padding holds the zero point too.
    const std::vector<uint8_t> zeros(taps_ * depth_, band_.fill());
    for (const Panel& panel : product_->panels()) {
      std::vector<int32_t> shares(panel.width);
      product_->multiply({.rows = 1,
                          .columns = panel.width,
                          .depth = std::ssize(zeros),
                          .input = zeros.data(),
                          .weights = product_->weights(panel, {0, taps_}).data(),
                          .out = shares.data()},
                         nullptr);
      for (int64_t i = 0; i < panel.width; ++i)
        bias_.values<int32_t>()[panel.start + i] -= shares[i];
    }
  }

  // A block of pixels stays in L1 while all panels pass, if enough fit; and else in L2.
  void choose_blocks(const Machine& machine) {
    const int64_t fresh_taps =
        std::min(vertical.size, vertical.stride) * std::min(horizontal_.size, horizontal_.stride);
    const int64_t pixel_bytes = input.channels * element_bytes_ * (is_plain() ? fresh_taps : taps_);
    const int64_t in_l1 = machine.l1_bytes / 2 / pixel_bytes;
    const int64_t in_l2 = std::min(4 * kPixelGrain, machine.l2_bytes / 3 / pixel_bytes);
    block_pixels_ = std::clamp(round_down(in_l1 >= 2 * kPixelGrain ? in_l1 : in_l2, kPixelGrain),
                               2 * kPixelGrain, kMostPixels);
    // The sparse kernel has so many weights in L1 that it takes more rows to pay for their coming.
    if (method_.kind == Method::Kind::sparse) block_pixels_ = 4 * kPixelGrain;
    if (epilogue_.converts()) block_pixels_ = std::min(block_pixels_, 4 * kPixelGrain);
    band_rows = std::min(output.height, divide_up(2 * kPixelGrain, output.width));

    copied_rows_ = std::min(output.height, divide_up(block_pixels_, output.width));
    // A taller band repeats fewer rows, if windows overlap.
    while (vertical.size > 1 && copied_rows_ < output.height &&
           band_.bytes(copied_rows_ + 1) <= machine.l2_bytes / 8)
      ++copied_rows_;
    tables_bytes_ = round_up(
        (2 * block_pixels_ + taps_ * depth_) * static_cast<int64_t>(sizeof(int64_t)), kCacheLine);
    const int64_t most_pixels =
        std::min(block_pixels_ * 3 / 2 + kPixelGrain, output.height * output.width);
    prepared_bytes_ = product_->scratch_bytes(most_pixels, taps_);
    if (epilogue_.converts()) {
      const int64_t widest = std::ranges::max(product_->panels(), {}, &Panel::width).width;
      sums_stride_ = std::min(output.channels, kConvertedChannels + widest);
      sums_bytes_ = round_up(most_pixels * sums_stride_ * kSumBytes, kCacheLine);
    }
    scratch_bytes =
        tables_bytes_ + prepared_bytes_ + sums_bytes_ + (copies_ ? band_.bytes(copied_rows_) : 0);
  }

  void estimate(const Machine& machine) {
    const auto pixels = static_cast<double>(output.height * output.width);
    const auto depth = static_cast<double>(taps_ * depth_);
    const double vectors = static_cast<double>(total_width(product_->panels())) / machine.lanes;
    mixing = groups_ == 1 ? Mixing::all : Mixing::some;
    weight_bytes = product_->bytes();
    flops = 2 * pixels * depth * static_cast<double>(output.channels);
    const double copying = copies_ ? static_cast<double>(band_.bytes(output.height)) / 16 : 0;
    preparation_cycles = copying + pixels * method_.preparation_cycles;
    cycles = copying + pixels * (method_.cycles + vectors * epilogue_.cycles_per_vector());
  }

  Sliding horizontal_;
  int64_t groups_;
  int64_t element_bytes_;
  /// Input channels per group, as the kernel sees them.
  int64_t depth_;
  int64_t taps_;
  Method method_;
  std::unique_ptr<Product> product_;
  Tensor bias_;
  PaddedBand band_;
  Epilogue epilogue_;
  AddAndClamp in_registers_;
  int64_t epilogue_bytes_;

  bool copies_ = false;
  int64_t copied_rows_ = 0;
  int64_t block_pixels_ = 0;
  int64_t tables_bytes_ = 0;
  int64_t prepared_bytes_ = 0;
  int64_t sums_stride_ = 0;
  int64_t sums_bytes_ = 0;
};

/// Drops the taps that never meet the input, as under a dilation that is wider than the image.
void trim(Sliding& sliding, int64_t outputs, int64_t inputs, int64_t tap_stride, Filter& filter) {
  const Interval taps = sliding.useful_taps({0, outputs}, inputs);
  sliding.size = taps.size();
  sliding.pad -= taps.begin * sliding.dilation;
  filter.first += taps.begin * tap_stride;
}

}  // namespace

Method direct_method(const Layer& layer, const Filter& filter, const Machine& machine) {
  const int64_t taps = layer.vertical.size * layer.horizontal.size;
  const int64_t depth = layer.input.channels / filter.groups;
  const int64_t columns = layer.output.channels / filter.groups;
  if (filter.weights.dtype() != DType::f32 || filter.groups > 1 || depth <= kMostPlanes) {
    return {.cycles = static_cast<double>(filter.groups) *
                      plain_cycles(taps * depth, columns, machine, filter.packed)};
  }
  const int64_t copied_bytes = 2 * kPixelGrain * taps * depth * (machine.allows_half ? 2 : 4);
  return best_method({layer.output.height * layer.output.width, taps, depth, columns,
                      layer.is_sparse, copied_bytes <= machine.l2_bytes},
                     machine);
}

StagePointer direct_stage(Layer layer, Filter filter, const Machine& machine, PackCache& packs) {
  std::string name = fmt::format("conv{}x{}{}", layer.vertical.size, layer.horizontal.size,
                                 filter.weights.dtype() == DType::f32 ? "" : "-int8");
  trim(layer.vertical, layer.output.height, layer.input.height, filter.strides[2], filter);
  trim(layer.horizontal, layer.output.width, layer.input.width, filter.strides[3], filter);
  auto stage = std::make_shared<DirectStage>(std::move(layer), filter, machine, packs);
  stage->name = std::move(name);
  return stage;
}

}  // namespace tenon::cpu
