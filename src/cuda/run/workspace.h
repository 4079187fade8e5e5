#pragma once

#include <map>

#include "cuda/run/pool.h"
#include "cuda/run/replay.h"
#include "cuda/run/staging.h"
#include "graph/backend.h"

namespace tenon::cuda {

/// One caller's arena, graphs and stream. Its runs follow one another even on different streams,
/// since they share the arena.
class GpuWorkspace final : public Workspace {
 public:
  /// The GPU's context must be current, here and in the methods that `Workspace` lacks.
  GpuWorkspace(const Gpu& gpu, int threads);

  void begin(std::optional<void*> stream) override;
  Tensor allocate(DType dtype, const Shape& shape) override;
  void copy(const Tensor& from, const Tensor& to) override;
  void enqueue(const std::function<void(void* stream)>& work) override;
  void wait() override;
  void end(bool failed) override;

  const Gpu& gpu() const { return gpu_; }
  /// Queues the uploads that were put off, in the hope of planning to do beside them.
  void send_uploads();
  /// The run's stream, which has every copy so far.
  api::Stream stream();
  /// Memory that is free again once the work queued so far is done.
  std::shared_ptr<std::byte> borrow(size_t bytes) { return pool_->allocate(bytes, stream_id_); }

  /// Makes room for a run of the executable.
  Addresses place(const Executable& executable, std::span<const void* const> inputs,
                  std::span<void* const> outputs);
  /// Queues it from a graph, which is made on the first call.
  void replay(const std::shared_ptr<const Executable>& executable, const Addresses& addresses);
  /// Queues it kernel by kernel, as `Launcher::launch_all`.
  void launch(const Executable& executable, const Addresses& addresses,
              bool follows_kernel = false);
  /// If a step can fail, waits for the run and throws that step's error.
  void check_failure(const Executable& executable);

 private:
  const Gpu& gpu_;
  Owned<api::Stream> own_stream_;
  std::shared_ptr<Pool> pool_;
  Staging staging_;
  Memory arena_;
  /// Pinned, so that reading it needs no copy.
  Memory failure_;
  std::map<std::weak_ptr<const Executable>, Replay, std::owner_less<>> replays_;

  // Of the run in progress, or else of the last.
  api::Stream stream_ = nullptr;
  unsigned long long stream_id_ = 0;
  bool touched_host_ = false;
  /// Sources and destinations.
  std::vector<std::pair<Tensor, Tensor>> uploads_;
  /// Whether a run has ended whose work may not be done. Then `done_` follows that work, unless it
  /// is on the default stream: that cannot be destroyed, so the event can wait until it is needed.
  bool busy_ = false;
  Owned<api::Event> done_;
};

}  // namespace tenon::cuda
