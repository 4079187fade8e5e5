#include "core/gpu.h"

#include "core/cuda.h"
#include "cuda/driver/kernel.h"

namespace tenon::hosts::gpu {
namespace {

/// Without a current context, it is the first GPU, as in the CUDA runtime.
int current_index() {
  int index = 0;
  return cuda::driver().cuCtxGetDevice(&index) == cuda::api::kSuccess ? index : 0;
}

/// Modules belong to a context, so each GPU has its own. They stay loaded.
std::shared_ptr<cuda::Kernel> find_kernel(const std::string& source, int index) {
  static std::mutex mutex;
  static auto* const tables = new std::map<int, cuda::KernelTable>;
  const std::scoped_lock lock(mutex);
  return (*tables)[index].find(source, /*keep=*/true);
}

}  // namespace

Device device_for(const Site& site) {
  if (!site.on_gpu || is_staged(site)) return {};
  try {
    return {Device::Kind::cuda, current_index()};
  } catch (const UnsupportedError&) {
    return {Device::Kind::cuda};
  }
}

void copy(const void* source, void* destination, size_t bytes, void* stream) {
  cuda::enqueue_copy(source, destination, bytes, static_cast<cuda::api::Stream>(stream));
}

void wait_for(void* stream) {
  cuda::synchronize(static_cast<cuda::api::Stream>(stream));
}

Launcher compile(const std::string& source) {
  static cuda::DiskCache cache(cuda::DiskCache::default_folder());
  const cuda::Gpu& gpu = cuda::Gpu::open(current_index());
  const std::shared_ptr<cuda::Kernel> kernel = find_kernel(source, gpu.device().index);
  kernel->compile(gpu.target().architecture, cache, /*copy=*/0);
  const cuda::Gpu::Scope scope(gpu);
  return [&gpu, function = kernel->load(gpu, 0, 1)](int64_t blocks, int threads,
                                                    std::span<int64_t> words, void* stream) {
    const cuda::Gpu::Scope current(gpu);
    const cuda::api::LaunchConfig launch{.grid = {static_cast<unsigned>(blocks)},
                                         .block = {static_cast<unsigned>(threads)},
                                         .stream = static_cast<cuda::api::Stream>(stream)};
    void* parameter = words.data();
    cuda::check(cuda::driver().cuLaunchKernelEx(&launch, function, &parameter, nullptr),
                "launch a kernel");
  };
}

}  // namespace tenon::hosts::gpu
