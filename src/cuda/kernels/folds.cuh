#pragma once

#include "math.cuh"

// A *fold* makes one value of many. It has a `State`, the state `of` one element, an `identity`,
// a `combine` that is commutative, and a `finish` that also gets the number of elements.

namespace tenon::cuda {
namespace fold {

template <class T>
struct Sum {
  using State = T;
  static T identity() { return 0; }
  static T of(T value, int /*position*/) { return value; }
  static T combine(T a, T b) { return math::add(a, b); }
  static T finish(T state, int /*count*/) { return state; }
};

template <class T>
struct Mean : Sum<T> {
  static T finish(T sum, int count) { return math::divide(sum, static_cast<T>(count)); }
};

template <class T>
struct Product : Sum<T> {
  static T identity() { return 1; }
  static T combine(T a, T b) { return math::multiply(a, b); }
};

/// A NaN wins.
template <class T, bool kGreatest>
struct Extreme : Sum<T> {
  static T identity() { return kGreatest ? math::lowest<T>() : math::highest<T>(); }
  static bool beats(T a, T b) { return (kGreatest ? b < a : a < b) || (a != a && b == b); }
  static T combine(T a, T b) {
    if constexpr (kSame<T, float>) {
      return kGreatest ? maximum_or_nan(a, b) : minimum_or_nan(a, b);
    } else {
      return beats(b, a) ? b : a;
    }
  }
};

/// Of equals, the first wins.
template <class T, bool kGreatest>
struct PositionOfExtreme {
  using Order = Extreme<T, kGreatest>;
  struct State {
    T value;
    int position;
  };
  static State identity() { return {Order::identity(), math::highest<int>()}; }
  static State of(T value, int position) { return {value, position}; }
  static State combine(State a, State b) {
    if (Order::beats(a.value, b.value)) return a;
    return Order::beats(b.value, a.value) || b.position < a.position ? b : a;
  }
  static int finish(State state, int /*count*/) { return state.position; }
};

template <class T>
using Maximum = Extreme<T, true>;
template <class T>
using Minimum = Extreme<T, false>;
template <class T>
using ArgMaximum = PositionOfExtreme<T, true>;
template <class T>
using ArgMinimum = PositionOfExtreme<T, false>;

}  // namespace fold

constexpr uint32_t kAllLanes = 0xFFFFFFFFU;

/// Combines the states of `kSize` lanes that lie `kStride` apart. The whole warp calls this.
template <class Fold, int kSize, int kStride = 1>
__forceinline__ typename Fold::State fold_lanes(typename Fold::State state) {
  constexpr int kWords = divide_up(sizeof(state), 4);
#pragma unroll
  for (int distance = kStride; distance < kSize * kStride; distance *= 2) {
    uint32_t words[kWords] = {};
    memcpy(words, &state, sizeof(state));
#pragma unroll
    for (int i = 0; i < kWords; ++i) words[i] = __shfl_xor_sync(kAllLanes, words[i], distance);
    typename Fold::State other;
    memcpy(&other, words, sizeof(state));
    state = Fold::combine(state, other);
  }
  return state;
}

/// The same for teams of threads, which are neighbours or else interleave over the whole block of
/// `kThreads`. All of them call this, with a barrier between two calls of one instance.
template <class Fold, int kThreads, int kSize = kThreads, int kStride = 1>
__forceinline__ typename Fold::State fold_team(typename Fold::State state) {
  constexpr int kRoom = kStride < kWarp ? kWarp / kStride : 1;
  constexpr int kLanes = kSize < kRoom ? kSize : kRoom;
  constexpr int kParts = kSize / kLanes;
  state = fold_lanes<Fold, kLanes, kStride>(state);
  if constexpr (kParts > 1) {
    __shared__ typename Fold::State parts[kParts][kThreads / kSize];
    const uint32_t team = kStride == 1 ? threadIdx.x / kSize : threadIdx.x % kStride;
    const uint32_t member = threadIdx.x / kStride % kSize;
    if (member % kLanes == 0) parts[member / kLanes][team] = state;
    __syncthreads();
    constexpr int kReaders = kParts < kLanes ? kParts : kLanes;
    state = parts[member % kReaders][team];
#pragma unroll
    for (int first = kReaders; first < kParts; first += kReaders) {
      state = Fold::combine(state, parts[first + member % kReaders][team]);
    }
    state = fold_lanes<Fold, kReaders, kStride>(state);
  }
  return state;
}

}  // namespace tenon::cuda
