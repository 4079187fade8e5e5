#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "cuda/driver/disk_cache.h"
#include "cuda/driver/resources.h"

namespace tenon::cuda {

/// One source's machine code, and its place on the GPU. Any thread may call it.
class Kernel {
 public:
  /// It is compiled from `source` when `compile` is called.
  static std::shared_ptr<Kernel> from_source(std::string source);
  static std::shared_ptr<Kernel> from_code(std::string code);

  bool is_compiled() const { return compiled_; }
  /// As `cuda::compile`. It does nothing the second time.
  void compile(int architecture, DiskCache& cache, int copy);
  /// Once it is compiled.
  const std::string& code() const { return code_; }

  /// The function, allowed this much shared memory and clusters of this size. It is loaded on the
  /// first call, and lasts as long as the kernel.
  api::Function load(const Gpu& gpu, int shared_bytes, int cluster);

 private:
  std::mutex mutex_;
  std::string source_;
  std::string code_;
  std::atomic<bool> compiled_ = false;
  Owned<api::Module> module_;
  api::Function function_ = nullptr;
  int allowed_shared_bytes_ = 0;
};

/// One engine's kernels, by the digests of their sources. Any thread may call it.
class KernelTable {
 public:
  /// The one kernel for this source. It lasts while it is used, or with `keep` as long as the
  /// table.
  std::shared_ptr<Kernel> find(std::string source, bool keep);

  /// The kernels that are compiled.
  std::map<std::string, std::shared_ptr<Kernel>> all();
  /// Keeps code that this build compiled earlier.
  void restore(std::string digest, std::string code);

 private:
  struct Entry {
    std::weak_ptr<Kernel> kernel;
    std::shared_ptr<Kernel> kept;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  size_t size_after_sweep_ = 0;
};

}  // namespace tenon::cuda
