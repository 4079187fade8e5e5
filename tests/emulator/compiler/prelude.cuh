// CUDA's built-ins, for the host's compiler. Threads take turns, so atomics are plain operations.

#include "interface.h"

#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? void() : __builtin_trap())

#define threadIdx (::emulator::services->position->thread)
#define blockIdx (::emulator::services->position->block)
#define blockDim (::emulator::services->position->block_size)
#define gridDim (::emulator::services->position->grid_size)

using size_t = decltype(sizeof(0));
constexpr int warpSize = 32;

namespace emulator {

static const Services* services;

template <class T>
Operand input(T value) {
  Operand operand{0, nullptr, sizeof(T)};
  __builtin_memcpy(&operand.bits, &value, sizeof(T));
  return operand;
}

template <class T>
Operand output(T& place) {
  return {0, &place, sizeof(T)};
}

template <class Variables>
Variables& shared() {
  static char key;
  return *static_cast<Variables*>(services->static_shared(&key, sizeof(Variables)));
}

template <auto kFunction>
struct Entry;
template <class... Parameters, void (*kFunction)(Parameters...)>
struct Entry<kFunction> {
  static constexpr int kBytes[] = {sizeof(Parameters)..., 0};

  template <class... Loaded>
  static void call(void* const* rest, const Loaded&... loaded) {
    if constexpr (sizeof...(Loaded) == sizeof...(Parameters)) {
      kFunction(loaded...);
    } else {
      call(rest + 1, loaded..., Untyped{*rest});
    }
  }

  static void run(const Services* given, void* const* parameters) {
    services = given;
    call(parameters);
  }

  struct Untyped {
    const void* address;
    template <class T>
    operator const T&() const {
      return *static_cast<const T*>(address);
    }
  };
};

constexpr int first(int number = 0, int = 0, int = 0) {
  return number;
}

template <class T>
struct Exactly {
  using Type = T;
};

}  // namespace emulator

#define EMULATOR_VECTORS(name, T)                     \
  struct alignas(2 * sizeof(T)) name##2 {             \
    T x, y;                                           \
  };                                                  \
  struct alignas(16) name##4 {                        \
    T x, y, z, w;                                     \
  };                                                  \
  inline name##2 make_##name##2(T x, T y) {           \
    return {x, y};                                    \
  }                                                   \
  inline name##4 make_##name##4(T x, T y, T z, T w) { \
    return {x, y, z, w};                              \
  }
EMULATOR_VECTORS(float, float)
EMULATOR_VECTORS(int, int)
EMULATOR_VECTORS(uint, unsigned)

// Mathematics.

#define EMULATOR_UNARY(name)      \
  extern "C" double name(double); \
  extern "C" float name##f(float);
#define EMULATOR_BINARY(name)             \
  extern "C" double name(double, double); \
  extern "C" float name##f(float, float);
EMULATOR_UNARY(floor)
EMULATOR_UNARY(ceil)
EMULATOR_UNARY(trunc)
EMULATOR_UNARY(round)
EMULATOR_UNARY(rint)
EMULATOR_UNARY(nearbyint)
EMULATOR_UNARY(sqrt)
EMULATOR_UNARY(exp)
EMULATOR_UNARY(exp2)
EMULATOR_UNARY(expm1)
EMULATOR_UNARY(log)
EMULATOR_UNARY(log2)
EMULATOR_UNARY(log1p)
EMULATOR_UNARY(sin)
EMULATOR_UNARY(cos)
EMULATOR_UNARY(tanh)
EMULATOR_UNARY(erf)
EMULATOR_UNARY(fabs)
EMULATOR_BINARY(fmod)
EMULATOR_BINARY(pow)
EMULATOR_BINARY(fmin)
EMULATOR_BINARY(fmax)
EMULATOR_BINARY(copysign)
extern "C" double fma(double, double, double);
extern "C" float fmaf(float, float, float);
extern "C" void* memcpy(void*, const void*, size_t);
extern "C" void* memset(void*, int, size_t);
extern "C" int printf(const char*, ...);

#define EMULATOR_FUNCTION(declaration, result) \
  inline declaration {                         \
    return result;                             \
  }
EMULATOR_FUNCTION(float rsqrtf(float x), 1 / sqrtf(x))
EMULATOR_FUNCTION(double rsqrt(double x), 1 / sqrt(x))
EMULATOR_FUNCTION(float __expf(float x), expf(x))
EMULATOR_FUNCTION(float __logf(float x), logf(x))
EMULATOR_FUNCTION(float __frcp_rn(float x), 1 / x)
EMULATOR_FUNCTION(float __fdividef(float a, float b), a / b)
EMULATOR_FUNCTION(float __fdiv_rn(float a, float b), a / b)
EMULATOR_FUNCTION(float __fadd_rn(float a, float b), a + b)
EMULATOR_FUNCTION(float __fsub_rn(float a, float b), a - b)
EMULATOR_FUNCTION(float __fmul_rn(float a, float b), (a * b))
EMULATOR_FUNCTION(double __dadd_rn(double a, double b), a + b)
EMULATOR_FUNCTION(double __dmul_rn(double a, double b), (a * b))
EMULATOR_FUNCTION(bool isnan(double x), __builtin_isnan(x))
EMULATOR_FUNCTION(bool isinf(double x), __builtin_isinf(x))
EMULATOR_FUNCTION(bool isfinite(double x), __builtin_isfinite(x))
EMULATOR_FUNCTION(int abs(int x), x < 0 ? -x : x)
EMULATOR_FUNCTION(float min(float a, float b), fminf(a, b))
EMULATOR_FUNCTION(float max(float a, float b), fmaxf(a, b))
EMULATOR_FUNCTION(auto min(auto a, auto b), a < b ? +a : +b)
EMULATOR_FUNCTION(auto max(auto a, auto b), a < b ? +b : +a)

// Bits.

EMULATOR_FUNCTION(float __uint_as_float(unsigned x), __builtin_bit_cast(float, x))
EMULATOR_FUNCTION(float __int_as_float(int x), __builtin_bit_cast(float, x))
EMULATOR_FUNCTION(unsigned __float_as_uint(float x), __builtin_bit_cast(unsigned, x))
EMULATOR_FUNCTION(int __float_as_int(float x), __builtin_bit_cast(int, x))
EMULATOR_FUNCTION(double __longlong_as_double(long long x), __builtin_bit_cast(double, x))
EMULATOR_FUNCTION(long long __double_as_longlong(double x), __builtin_bit_cast(long long, x))
EMULATOR_FUNCTION(int __popc(unsigned x), __builtin_popcount(x))
EMULATOR_FUNCTION(int __popcll(unsigned long long x), __builtin_popcountll(x))
EMULATOR_FUNCTION(int __ffs(int x), __builtin_ffs(x))
EMULATOR_FUNCTION(int __ffsll(long long x), __builtin_ffsll(x))
EMULATOR_FUNCTION(int __clz(int x), x == 0 ? 32 : __builtin_clz(x))
EMULATOR_FUNCTION(int __clzll(long long x), x == 0 ? 64 : __builtin_clzll(x))
EMULATOR_FUNCTION(unsigned __umulhi(unsigned a, unsigned b), 1ULL * a * b >> 32)

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const auto bytes = static_cast<unsigned long long>(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

// Memory.

EMULATOR_FUNCTION(size_t __cvta_generic_to_shared(const void* pointer),
                  emulator::services->shared_address(pointer))
EMULATOR_FUNCTION(auto __ldg(const auto* from), *from)
EMULATOR_FUNCTION(auto __ldcg(const auto* from), *from)
EMULATOR_FUNCTION(void __threadfence(), void())
EMULATOR_FUNCTION(void __threadfence_block(), void())
EMULATOR_FUNCTION(void __threadfence_system(), void())
EMULATOR_FUNCTION(void __trap(), __builtin_trap())

#define EMULATOR_ATOMIC(name, result)                       \
  template <class T>                                        \
  T name(T* place, typename emulator::Exactly<T>::Type x) { \
    const T old = *place;                                   \
    *place = result;                                        \
    return old;                                             \
  }
EMULATOR_ATOMIC(atomicAdd, old + x)
EMULATOR_ATOMIC(atomicSub, old - x)
EMULATOR_ATOMIC(atomicExch, x)
EMULATOR_ATOMIC(atomicMin, min(old, x))
EMULATOR_ATOMIC(atomicMax, max(old, x))
EMULATOR_ATOMIC(atomicAnd, (old & x))
EMULATOR_ATOMIC(atomicOr, old | x)
EMULATOR_ATOMIC(atomicXor, old ^ x)
EMULATOR_ATOMIC(atomicInc, old >= x ? 0 : old + 1)

template <class T>
T atomicCAS(T* place, typename emulator::Exactly<T>::Type expected,
            typename emulator::Exactly<T>::Type x) {
  return atomicExch(place, *place == expected ? x : *place);
}

// Threads together. The emulator's registers hold any type, and predicates too.

inline void __syncthreads() {
  asm("bar.sync 0;");
}

inline void __syncwarp(unsigned mask = ~0U) {
  asm("bar.warp.sync %0;" ::"r"(mask));
}

inline int __syncthreads_count(int predicate) {
  int count;
  asm("bar.red.popc.u32 %0, 0, %1;" : "=r"(count) : "r"(predicate));
  return count;
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  unsigned votes;
  asm("vote.sync.ballot.b32 %0, %1, %2;" : "=r"(votes) : "r"(predicate), "r"(mask));
  return votes;
}

EMULATOR_FUNCTION(int __syncthreads_or(int predicate), __syncthreads_count(predicate) != 0)
EMULATOR_FUNCTION(int __syncthreads_and(int predicate), __syncthreads_count(!predicate) == 0)
EMULATOR_FUNCTION(int __any_sync(unsigned mask, int predicate), __ballot_sync(mask, predicate) != 0)
EMULATOR_FUNCTION(int __all_sync(unsigned mask, int predicate), !__any_sync(mask, !predicate))

unsigned __match_any_sync(unsigned mask, auto value) {
  unsigned lanes;
  asm("match.any.sync.b64 %0, %1, %2;" : "=r"(lanes) : "l"(value), "r"(mask));
  return lanes;
}

#define EMULATOR_SHUFFLE(name, mode, clamp)                                   \
  auto name(unsigned mask, auto value, int lane, int width = 32) {            \
    auto result = +value;                                                     \
    asm("shfl.sync." mode ".b32 %0, %1, %2, %3, %4;"                          \
        : "=r"(result)                                                        \
        : "r"(+value), "r"(lane), "r"((32 - width) << 8 | clamp), "r"(mask)); \
    return result;                                                            \
  }
EMULATOR_SHUFFLE(__shfl_sync, "idx", 31)
EMULATOR_SHUFFLE(__shfl_xor_sync, "bfly", 31)
EMULATOR_SHUFFLE(__shfl_down_sync, "down", 31)
EMULATOR_SHUFFLE(__shfl_up_sync, "up", 0)

#define EMULATOR_REDUCE(name, initial, combined)              \
  template <class T>                                          \
  T name(unsigned mask, T value) {                            \
    T result = initial;                                       \
    for (unsigned left = mask; left != 0; left &= left - 1) { \
      const T x = __shfl_sync(mask, value, __ffs(left) - 1);  \
      result = combined;                                      \
    }                                                         \
    return result;                                            \
  }
EMULATOR_REDUCE(__reduce_add_sync, 0, result + x)
EMULATOR_REDUCE(__reduce_or_sync, 0, result | x)
EMULATOR_REDUCE(__reduce_min_sync, value, min(result, x))
EMULATOR_REDUCE(__reduce_max_sync, value, max(result, x))
