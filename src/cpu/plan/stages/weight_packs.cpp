#include "cpu/plan/stages/weight_packs.h"

#include <cstring>

#include "base/memory.h"
#include "base/pages.h"
#include "base/thread_pool.h"

namespace tenon::cpu {
namespace {

template <class Stored, class T>
void pack_typed(const Filter& filter, const Stored* weights, const Panel& panel,
                const Extent& window, T* out) {
  const int64_t taps = window.height * window.width;
  const int64_t depth = window.channels;
  constexpr int64_t kGroup = 4 / sizeof(T);
  // Reads follow the weights' order, and writes stay within a few lines of cache.
  constexpr int64_t kChannelsAtOnce = 16;
  const auto [output_stride, input_stride, row_stride, column_stride] = filter.strides;
  const int64_t tap_size = round_up(depth, kGroup) * panel.width;
  if (panel.width != panel.channels.size() || depth % kGroup != 0)
    std::fill_n(out, taps * tap_size, T{0});

  for (int64_t first = 0; first < depth; first += kChannelsAtOnce) {
    const int64_t last = std::min(depth, first + kChannelsAtOnce);
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t tap_start =
          filter.first + tap / window.width * row_stride + tap % window.width * column_stride;
      for (int64_t column = 0; column < panel.channels.size(); ++column) {
        const int64_t output = panel.channels.begin + column;
        const Stored* from = weights + output * output_stride + tap_start;
        const int32_t zero = std::is_integral_v<T> ? filter.zero_point_of(output) : 0;
        T* to = out + tap * tap_size + column * kGroup;
        for (int64_t k = first; k < last; ++k) {
          to[round_down(k, kGroup) * panel.width + k % kGroup] =
              static_cast<T>(from[k * input_stride] - zero);
        }
      }
    }
  }
}

}  // namespace

Tensor allocate_pack(DType dtype, int64_t count) {
  // A model whose packs are all smaller is not worth a huge page. Larger packs have their own.
  constexpr int64_t kLeastShared = int64_t{32} << 10;
  constexpr int64_t kSlabBytes = 4 * kHugePage;
  // A slab lasts as long as any of its packs.
  thread_local std::weak_ptr<Pages> current;
  thread_local int64_t used = 0;

  const int64_t bytes = round_up(count * static_cast<int64_t>(size_of(dtype)), kCacheLine);
  std::shared_ptr<Pages> slab = current.lock();
  const bool has_room = slab && used + bytes <= kSlabBytes;
  if (bytes >= kSlabBytes / 4 || (!has_room && bytes < kLeastShared)) return {dtype, {count}};
  if (!has_room) {
    current = slab = std::make_shared<Pages>(kSlabBytes);
    slab->want_huge(true);
    used = 0;
  }
  return {dtype, {count}, slab->data() + std::exchange(used, used + bytes), slab};
}

Tensor pack_panels(DType dtype, const std::vector<Panel>& panels, int64_t rows, int threads,
                   const std::function<void(const Panel&, std::byte*)>& fill) {
  constexpr size_t kBytesWorthSharing = size_t{64} << 10U;
  Tensor pack = allocate_pack(dtype, total_width(panels) * rows);
  Team(pack.bytes() < kBytesWorthSharing ? 1 : threads)
      .for_each(std::ssize(panels), [&](int64_t index, int /*member*/) {
        const Panel& panel = panels[index];
        fill(panel, static_cast<std::byte*>(pack.data()) + panel.start * rows * size_of(dtype));
      });
  return pack;
}

void pack_weights(const Filter& filter, const Panel& panel, const Extent& window, std::byte* out) {
  if (filter.packed == DType::f32) {
    return pack_typed(filter, filter.weights.values<float>().data(), panel, window,
                      reinterpret_cast<float*>(out));
  }
  filter.with_integers([&](const auto* weights) {
    if (filter.packed == DType::i8)
      return pack_typed(filter, weights, panel, window, reinterpret_cast<int8_t*>(out));
    pack_typed(filter, weights, panel, window, reinterpret_cast<int16_t*>(out));
  });
}

Tensor pack_bias(const Filter& filter, const std::vector<Panel>& panels) {
  Tensor bias(filter.weights.dtype() == DType::f32 ? DType::f32 : DType::i32,
              {total_width(panels)});
  std::memset(bias.data(), 0, bias.bytes());
  if (!filter.bias) return bias;
  const size_t size = size_of(bias.dtype());
  for (const Panel& panel : panels) {
    std::memcpy(static_cast<std::byte*>(bias.data()) + panel.start * size,
                static_cast<const std::byte*>(filter.bias->data()) + panel.channels.begin * size,
                panel.channels.size() * size);
  }
  return bias;
}

}  // namespace tenon::cpu
