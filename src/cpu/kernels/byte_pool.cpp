#include "cpu/kernels/byte_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/byte_pool.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void pool_row(const BytePoolCall& shared) {
  // A copy, which the compiler knows that no store changes.
  const BytePoolCall call = shared;
  const int64_t step = call.dilation * call.pixel_stride;
  with_widest_tag<hn::ScalableTag<T>>(call.channels, [&](auto tag) TENON_INLINE_LAMBDA {
    for (int64_t x = 0; x < call.width; ++x) {
      int64_t first = x * call.stride - call.pad;
      int64_t taps = call.taps;
      for (; first < 0; first += call.dilation) --taps;
      while (taps > 0 && first + (taps - 1) * call.dilation >= call.input_width) --taps;

      cover(call.channels, hn::MaxLanes(tag), [&](int64_t channel) TENON_INLINE_LAMBDA {
        auto most = hn::Set(tag, hwy::LimitsMin<T>());
        for (const uint8_t* row : call.rows) {
          const T* from = reinterpret_cast<const T*>(row) + first * call.pixel_stride + channel;
          for (int64_t tap = 0; tap < taps; ++tap)
            most = hn::Max(most, hn::LoadU(tag, from + tap * step));
        }
        hn::StoreU(most, tag, reinterpret_cast<T*>(call.out) + x * call.out_stride + channel);
      });
    }
  });
}

void pool_bytes(const BytePoolCall& call) {
  if (call.is_signed) return pool_row<int8_t>(call);
  pool_row<uint8_t>(call);
}

BytePoolKernel byte_pool_entry() {
  return &pool_bytes;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(byte_pool_entry);

BytePoolKernel byte_pool_kernel() {
  return HWY_DYNAMIC_DISPATCH(byte_pool_entry)();
}

}  // namespace tenon::cpu
#endif
