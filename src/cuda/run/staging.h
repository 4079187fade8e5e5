#pragma once

#include <vector>

#include "cuda/driver/resources.h"

namespace tenon::cuda {

/// Copies between the host's ordinary memory and the GPU, through pinned memory and in pieces, so
/// that the host's threads move one piece while the bus moves another. Between two calls of
/// `finish`, all must be on one stream.
class Staging {
 public:
  Staging(const Gpu& gpu, int threads);

  /// Whether an upload keeps the calling thread busy for a while, and no other.
  static bool is_one_threads_work(size_t bytes);

  void upload(const std::byte* from, std::byte* to, size_t bytes, api::Stream stream);
  /// `to` is written by the time that `finish` returns.
  void download(const std::byte* from, std::byte* to, size_t bytes, api::Stream stream);
  /// Waits for the stream.
  void finish(api::Stream stream);
  /// Forgets the downloads that have not arrived, whose destinations may be gone.
  void abandon() { arrivals_.clear(); }

 private:
  struct Arrival {
    const std::byte* from = nullptr;
    std::byte* to = nullptr;
    size_t bytes = 0;
    /// Whether it is part of a download that is worth several threads.
    bool shared = false;
  };

  /// Room for one piece of a transfer of which `remaining` bytes are left.
  std::byte* reserve(size_t piece, size_t remaining, api::Stream stream);
  void send(const std::byte* from, std::byte* stage, std::byte* to, size_t bytes,
            api::Stream stream);
  template <class Work>
  void for_each_share(size_t bytes, bool shared, const Work& work);

  const Gpu& gpu_;
  int threads_;
  Memory pinned_;
  size_t used_ = 0;
  std::vector<Arrival> arrivals_;
  /// At least one for each arrival.
  std::vector<Owned<api::Event>> events_;
};

}  // namespace tenon::cuda
