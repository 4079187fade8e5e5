#pragma once

#include "excite_sizes.h"
#include "pointwise.cuh"
#include "ptx/clusters.cuh"
#include "ptx/copies.cuh"

namespace tenon::cuda {

/// The block's threads as one team for each of `kSums` sums of `kTerms` terms.
template <int kSums, int kTerms>
struct Teams {
  static_assert(kSums <= ExciteTile::kThreads);

  static constexpr int team_size() {
    int size = 1;
    while (size < kWarp && size < kTerms && 2 * size * kSums <= ExciteTile::kThreads) size *= 2;
    return size;
  }
  static constexpr int kSize = team_size();

  static int index() { return threadIdx.x / kSize; }
  static int member() { return threadIdx.x % kSize; }
  static bool leads() { return member() == 0 && index() < kSums; }

  /// Gives every member the sum of `term(index, i)`.
  template <class Term>
  __forceinline__ static float sum(const Term& term) {
    float total = 0;
    if (index() < kSums) {
#pragma unroll 8
      for (int first = 0; first < kTerms; first += kSize) {
        if (kTerms % kSize == 0 || first + member() < kTerms)
          total += term(index(), first + member());
      }
    }
#pragma unroll
    for (int distance = kSize / 2; distance > 0; distance /= 2) {
      total += __shfl_xor_sync(~0U, total, distance);
    }
    return total;
  }
};

/// The product of one cell of weights with the values that go with it.
template <class T>
inline float cell_product(const char* weights, int cell, const float* values) {
  constexpr int kCount = 16 / sizeof(T);
  const auto a = Packed<T, kCount>::load(weights + 16 * cell);
  const auto b = Packed<float, kCount>::load(values);
  float total = 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i) total = fmaf(a.at(i), b.at(i), total);
  return total;
}

/// Leaves in `means` this block's share of the mean of its channels.
template <ExciteTile kTile, class Input>
__forceinline__ void share_of_means(int pixels, const Input& input, float* partials, float* means) {
  constexpr int kRun = ExciteTile::kRun;
  constexpr int kLanes = kTile.pixel_lanes();
  constexpr int kPitch = kTile.channels + 4;
  const int lane = threadIdx.x / (kTile.channels / kRun);
  const int own = threadIdx.x % (kTile.channels / kRun) * kRun;
  const int channel = blockIdx.x % kTile.channel_blocks * kTile.channels + own;
  if (lane < kLanes) {
    constexpr int kStep = kLanes * kTile.pixel_blocks;
    const int first = blockIdx.x / kTile.channel_blocks * kLanes + lane;
    Vector<float, kRun> sums{};
#pragma unroll 8
    for (int turn = 0; turn < divide_up(pixels, kStep); ++turn) {
      const int pixel = first + turn * kStep;
      typename Input::template Fetched<kRun> fetched{};
      if (pixel < pixels && channel < input.domain.columns) {
        fetched = input.template fetch<kRun>(blockIdx.y * pixels + pixel, channel);
      }
      const auto values = Input::template apply<kRun>(fetched);
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums[i] += values[i];
    }
    Packed<float, kRun>::of(sums).store(partials + lane * kPitch + own);
  }
  __syncthreads();
  using Team = Teams<kTile.channels, kLanes>;
  const float sum = Team::sum([&](int index, int i) { return partials[i * kPitch + index]; });
  if (Team::leads()) means[Team::index()] = sum * (1.0F / static_cast<float>(pixels));
  __syncthreads();
}

/// The gate of a squeeze-and-excite block: a mean over pixels and two layers, by one cluster for
/// each image. `input` is plain, and `activation` is applied to the hidden layer but stores
/// nothing.
template <ExciteTile kTile, class T, class Input, class Activation, class Output>
__forceinline__ void excite(const Turn& turn, int pixels, const Input& input,
                            const T* first_weights, const float* first_bias,
                            const Activation& activation, const T* second_weights,
                            const float* second_bias, const Output& output) {
  constexpr ExciteTile tile = kTile;
  constexpr int kBlocks = tile.blocks();
  constexpr int kHidden = tile.padded_hidden();
  constexpr int kCell = tile.cell_elements;
  char* first = shared_memory();
  char* second = first + tile.first_bytes();
  auto* means = reinterpret_cast<float*>(first + tile.means_at());
  auto* inbox = reinterpret_cast<float*>(first + tile.inbox_at());
  auto* hidden = reinterpret_cast<float*>(first + tile.hidden_at());
  const uint32_t barrier = shared_address(first + tile.barrier_at());

  const auto start_copy = [](char* to, const T* packs, int index, int bytes) {
    for (int offset = 16 * threadIdx.x; offset < bytes; offset += 16 * ExciteTile::kThreads) {
      copy_async(shared_address(to + offset), packs + (index * bytes + offset) / sizeof(T));
    }
  };
  start_copy(first, first_weights, blockIdx.x % tile.channel_blocks, tile.first_bytes());
  start_copy(second, second_weights, blockIdx.x, tile.second_bytes());
  commit_copies();
  if constexpr (kBlocks > 1) {
    if (threadIdx.x == 0) {
      initialize_barrier(barrier, 1);
      publish_barriers();
      arrive_and_expect(barrier, 4 * kBlocks * tile.hidden);
    }
    arrive_in_cluster();
  }
  using FirstTeam = Teams<tile.hidden, tile.channels / kCell>;
  using SecondTeam = Teams<tile.results, kHidden / kCell>;
  const int column = blockIdx.x * tile.results + SecondTeam::index();
  const bool stores = SecondTeam::leads() && column < output.domain.columns;
  Vector<float, 1> value{threadIdx.x < tile.hidden ? first_bias[threadIdx.x] : 0};
  Vector<float, 1> result{stores ? second_bias[column] : 0};

  turn.wait();
  wait_for_copies<0>();
  share_of_means<kTile>(pixels, input, reinterpret_cast<float*>(first + tile.partials_at()), means);

  constexpr int kFirstPitch = tile.pitch(tile.channels);
  const float part = FirstTeam::sum([&](int row, int cell) {
    return cell_product<T>(first, row * kFirstPitch + cell, means + cell * kCell);
  });
  float* place = inbox + blockIdx.x * kHidden + FirstTeam::index();
  if constexpr (kBlocks > 1) {
    wait_for_cluster();
    for (int block = FirstTeam::member(); block < kBlocks; block += FirstTeam::kSize) {
      if (FirstTeam::index() >= tile.hidden) break;
      send<1>(address_in_block(shared_address(place), block), &part,
              address_in_block(barrier, block));
    }
    wait_for_barrier(barrier, 0);
  } else {
    if (FirstTeam::leads()) *place = part;
    __syncthreads();
  }

  if (threadIdx.x < tile.hidden) {
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) value[0] += inbox[block * kHidden + threadIdx.x];
    value = activation.compute(value, activation.template fetch<1>(blockIdx.y, threadIdx.x));
  }
  if (threadIdx.x < kHidden) hidden[threadIdx.x] = value[0];
  __syncthreads();

  constexpr int kSecondPitch = tile.pitch(kHidden);
  result[0] += SecondTeam::sum([&](int row, int cell) {
    return cell_product<T>(second, row * kSecondPitch + cell, hidden + cell * kCell);
  });
  if (stores) output.store(blockIdx.y, column, result);
}

}  // namespace tenon::cuda
