#pragma once

#include "cuda/run/executable.h"

namespace tenon::cuda {

/// Where one run finds its memory. All is on the device, and aligned to 16 bytes.
struct Addresses {
  std::byte* arena = nullptr;
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  /// For `TurnState`: one failure, and one stamp for each step or none.
  int64_t* failure = nullptr;
  uint64_t* stamps = nullptr;

  /// Of any buffer but a constant.
  std::byte* of(const Buffer& buffer) const;
};

/// Turns an executable's steps into the driver's calls, for one run.
class Launcher {
 public:
  /// The arguments must outlive it.
  Launcher(const Executable& executable, const Addresses& addresses)
      : executable_(executable), addresses_(addresses) {}

  /// A kernel's launch. It points into this object, until the next call.
  api::KernelNode node(int step);
  /// With `early`, a kernel may start before the one ahead of it has ended.
  void launch(int step, api::Stream stream, bool early = false);
  /// One after another, which is quicker than a graph for shapes that are seen once.
  /// `follows_kernel` says that the last work on the stream is one of Tenon's kernels.
  void launch_all(api::Stream stream, const Target& target, bool follows_kernel = false);

 private:
  std::byte* locate(const View& view) const;

  const Executable& executable_;
  const Addresses& addresses_;
  std::vector<uint64_t> parameter_;
  void* parameter_address_ = nullptr;
};

}  // namespace tenon::cuda
