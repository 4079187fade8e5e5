#include "cuda/run/workspace.h"

#include "base/fail.h"

namespace tenon::cuda {
namespace {

constexpr size_t kFailureBytes = 2 * sizeof(int64_t);

}  // namespace

GpuWorkspace::GpuWorkspace(const Gpu& gpu, int threads)
    : gpu_(gpu),
      own_stream_(make_stream(gpu)),
      pool_(std::make_shared<Pool>(gpu)),
      staging_(gpu, threads),
      done_(make_event(gpu)) {}

void GpuWorkspace::begin(std::optional<void*> stream) {
  const Gpu::Scope scope(gpu_);
  const api::Stream next = stream ? static_cast<api::Stream>(*stream) : own_stream_.get();
  // A handle does not tell streams apart: it may be a destroyed one's, or mean one for each thread.
  unsigned long long id = 0;
  check(driver().cuStreamGetId(next, &id), "use the stream");
  if (busy_ && id != stream_id_) {
    if (stream_ == nullptr) record(done_.get(), nullptr);
    enqueue_wait(done_.get(), next);
  }
  stream_ = next;
  stream_id_ = id;
  touched_host_ = false;
}

Tensor GpuWorkspace::allocate(DType dtype, const Shape& shape) {
  const Gpu::Scope scope(gpu_);
  std::shared_ptr<std::byte> memory = borrow(Tensor(dtype, shape, nullptr).bytes());
  std::byte* data = memory.get();
  return {dtype, shape, data, std::move(memory), gpu_.device()};
}

void GpuWorkspace::copy(const Tensor& from, const Tensor& to) {
  const Gpu::Scope scope(gpu_);
  const auto* source = static_cast<const std::byte*>(from.data());
  auto* destination = static_cast<std::byte*>(to.data());
  if (from.device() == to.device()) {
    if (from.device() == Device()) return Workspace::copy(from, to);
    return enqueue_copy(source, destination, from.bytes(), stream());
  }
  touched_host_ = true;
  if (from.device() != Device()) {
    staging_.download(source, destination, from.bytes(), stream());
  } else if (Staging::is_one_threads_work(from.bytes())) {
    uploads_.emplace_back(from, to);
  } else {
    staging_.upload(source, destination, from.bytes(), stream());
  }
}

void GpuWorkspace::send_uploads() {
  for (const auto& [from, to] : uploads_) {
    staging_.upload(static_cast<const std::byte*>(from.data()), static_cast<std::byte*>(to.data()),
                    from.bytes(), stream_);
  }
  uploads_.clear();
}

api::Stream GpuWorkspace::stream() {
  send_uploads();
  return stream_;
}

void GpuWorkspace::enqueue(const std::function<void(void* stream)>& work) {
  const Gpu::Scope scope(gpu_);
  work(stream());
}

void GpuWorkspace::wait() {
  const Gpu::Scope scope(gpu_);
  staging_.finish(stream());
}

void GpuWorkspace::end(bool failed) {
  const Gpu::Scope scope(gpu_);
  busy_ = !failed && !touched_host_;
  if (failed) {
    uploads_.clear();
    staging_.abandon();
    driver().cuStreamSynchronize(stream_);  // The first error is the one to report.
  } else if (touched_host_) {
    wait();
  } else if (stream_ != nullptr) {
    record(done_.get(), stream_);
  }
}

Addresses GpuWorkspace::place(const Executable& executable, std::span<const void* const> inputs,
                              std::span<void* const> outputs) {
  if (const size_t bytes = executable.order.arena_bytes; bytes > arena_.size()) {
    // Only an arena that has grown once is likely to grow again.
    const size_t generous = arena_.size() == 0 ? bytes : size_class(bytes);
    arena_ = {};
    arena_ = pool_->allocate_anew(generous);
  }
  if (!executable.can_fail) return {arena_.data(), inputs, outputs};

  if (failure_.size() == 0) failure_ = Memory::pinned(gpu_, kFailureBytes);
  std::memset(failure_.data(), 0, kFailureBytes);
  return {arena_.data(), inputs, outputs, reinterpret_cast<int64_t*>(failure_.data())};
}

void GpuWorkspace::replay(const std::shared_ptr<const Executable>& executable,
                          const Addresses& addresses) {
  auto found = replays_.find(executable);
  if (found == replays_.end() || !found->second.fits(addresses)) {
    if (found != replays_.end()) replays_.erase(found);
    std::erase_if(replays_, [](const auto& entry) { return entry.first.expired(); });
    found = replays_.try_emplace(executable, gpu_, *executable, addresses).first;
  }
  found->second.launch(addresses, stream());
}

void GpuWorkspace::launch(const Executable& executable, const Addresses& addresses,
                          bool follows_kernel) {
  Launcher(executable, addresses).launch_all(stream(), gpu_.target(), follows_kernel);
}

void GpuWorkspace::check_failure(const Executable& executable) {
  if (!executable.can_fail) return;
  synchronize(stream());
  const auto* report = reinterpret_cast<const int64_t*>(failure_.data());
  if (report[0] == 0) return;
  const Step& step = executable.steps.at(report[0] - 1);
  std::string message = step.failure;
  if (const size_t gap = message.find("{}"); gap != std::string::npos) {
    message.replace(gap, 2, std::to_string(report[1]));
  }
  invalid("{}: {}", tenon::describe(step.origins), message);
}

}  // namespace tenon::cuda
