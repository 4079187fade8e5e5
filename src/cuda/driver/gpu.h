#pragma once

#include <string>

#include "cuda/driver/libraries.h"
#include "cuda/target.h"
#include "tenon/tensor.h"

namespace tenon::cuda {

/// One GPU with its primary context, which the CUDA runtime, and so PyTorch, use too. It stays open
/// as long as the process, since tensors may outlive every engine.
class Gpu {
 public:
  /// Throws `UnsupportedError` with the reason if it cannot be used.
  static const Gpu& open(int index);

  Device device() const { return {Device::Kind::cuda, index_}; }
  const Target& target() const { return target_; }

  /// Makes the GPU's context current on this thread, and puts the caller's back afterwards.
  class Scope {
   public:
    /// It does nothing for null.
    explicit Scope(const Gpu* gpu) noexcept;
    explicit Scope(const Gpu& gpu) noexcept : Scope(&gpu) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    api::Context previous_ = nullptr;
    bool switched_ = false;
  };

 private:
  explicit Gpu(int index);

  int index_;
  Target target_;
  api::Context context_ = nullptr;
};

/// The figures of a common GPU of this compute capability, times ten. Throws `UnsupportedError` if
/// that is too old.
Target typical_target(int architecture);

/// Such as "sm_90".
std::string architecture_name(int architecture);

}  // namespace tenon::cuda
