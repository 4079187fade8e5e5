#pragma once

namespace tenon::cuda {

/// How a cluster shares one image's mean over pixels and the two small layers after it. A *cell* is
/// 16 bytes of weights. The first layer is linear, so a block applies it to the part of the mean
/// that it has, and only the few hidden values cross between blocks.
struct ExciteTile {
  static constexpr const char* kName = "ExciteTile";
  static constexpr int kThreads = 512;
  /// The channels that a thread loads at once.
  static constexpr int kRun = 8;

  int channel_blocks;
  int pixel_blocks;
  /// For each block: a multiple of `kRun`.
  int channels;
  int hidden;
  /// For each block.
  int results;
  int cell_elements;

  constexpr int blocks() const { return channel_blocks * pixel_blocks; }
  /// How many threads share a run of channels.
  constexpr int pixel_lanes() const { return kThreads / (channels / kRun); }
  constexpr int padded_hidden() const { return (hidden + kRun - 1) / kRun * kRun; }
  /// Of a row of weights, in cells: odd, so that neighbouring rows are in different banks.
  constexpr int pitch(int inputs) const { return inputs / cell_elements | 1; }

  // Shared memory, in bytes. The two layers' weights come first, as they are in a block's packs.
  constexpr int first_bytes() const { return 16 * hidden * pitch(channels); }
  constexpr int second_bytes() const { return 16 * results * pitch(padded_hidden()); }
  constexpr int partials_at() const { return first_bytes() + second_bytes(); }
  constexpr int means_at() const { return partials_at() + 4 * pixel_lanes() * (channels + 4); }
  constexpr int inbox_at() const { return means_at() + 4 * channels; }
  constexpr int hidden_at() const { return inbox_at() + 4 * blocks() * padded_hidden(); }
  constexpr int barrier_at() const { return hidden_at() + 4 * padded_hidden(); }
  constexpr int shared_bytes() const { return barrier_at() + 8; }
};

}  // namespace tenon::cuda
