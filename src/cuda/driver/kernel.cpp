#include "cuda/driver/kernel.h"

#include "cuda/driver/compiler.h"
#include "cuda/driver/files.h"

namespace tenon::cuda {

std::shared_ptr<Kernel> Kernel::from_source(std::string source) {
  auto kernel = std::make_shared<Kernel>();
  kernel->source_ = std::move(source);
  return kernel;
}

std::shared_ptr<Kernel> Kernel::from_code(std::string code) {
  auto kernel = std::make_shared<Kernel>();
  kernel->code_ = std::move(code);
  kernel->compiled_ = true;
  return kernel;
}

void Kernel::compile(int architecture, DiskCache& cache, int copy) {
  const std::scoped_lock lock(mutex_);
  if (compiled_) return;
  code_ = cuda::compile(source_, architecture, cache, copy);
  std::string().swap(source_);
  compiled_ = true;
}

api::Function Kernel::load(const Gpu& gpu, int shared_bytes, int cluster) {
  using enum api::FunctionAttribute;
  constexpr int kLargestPortableCluster = 8;
  const std::scoped_lock lock(mutex_);
  if (function_ != nullptr && shared_bytes <= allowed_shared_bytes_) return function_;
  const Gpu::Scope scope(gpu);
  if (function_ == nullptr) {
    api::Module module = nullptr;
    check(driver().cuModuleLoadData(&module, code_.data()),
          "load a kernel, which needs a driver as new as the NVRTC that compiled it");
    module_ = {module, {&gpu}};
    check(driver().cuModuleGetFunction(&function_, module, "tenon_kernel"), "find a kernel");
    if (cluster > kLargestPortableCluster) {
      check(driver().cuFuncSetAttribute(function_, large_clusters, 1), "allow a large cluster");
    }
  }
  if (shared_bytes > allowed_shared_bytes_) {
    check(driver().cuFuncSetAttribute(function_, dynamic_shared_bytes, shared_bytes),
          "give a kernel its shared memory");
    allowed_shared_bytes_ = shared_bytes;
  }
  return function_;
}

std::shared_ptr<Kernel> KernelTable::find(std::string source, bool keep) {
  std::string digest = digest_of(source);
  const std::scoped_lock lock(mutex_);
  if (entries_.size() > 2 * size_after_sweep_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.kernel.expired(); });
    size_after_sweep_ = entries_.size();
  }
  Entry& entry = entries_[std::move(digest)];
  std::shared_ptr<Kernel> kernel = entry.kernel.lock();
  if (!kernel) entry.kernel = kernel = Kernel::from_source(std::move(source));
  if (keep) entry.kept = kernel;
  return kernel;
}

std::map<std::string, std::shared_ptr<Kernel>> KernelTable::all() {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, std::shared_ptr<Kernel>> kernels;
  for (const auto& [digest, entry] : entries_) {
    std::shared_ptr<Kernel> kernel = entry.kernel.lock();
    if (kernel && kernel->is_compiled()) kernels.emplace(digest, std::move(kernel));
  }
  return kernels;
}

void KernelTable::restore(std::string digest, std::string code) {
  const std::shared_ptr<Kernel> kernel = Kernel::from_code(std::move(code));
  const std::scoped_lock lock(mutex_);
  entries_[std::move(digest)] = {kernel, kernel};
}

}  // namespace tenon::cuda
