#include "cuda/driver/gpu.h"

#include <array>
#include <map>
#include <mutex>

#include "base/fail.h"

namespace tenon::cuda {
namespace {

constexpr int kOldestArchitecture = 80;

int count_gpus() {
  const api::Result result = driver().cuInit(0);
  int count = 0;
  if (result == api::kSuccess) check(driver().cuDeviceGetCount(&count), "count the GPUs");
  if (result != api::kSuccess && result != api::kNoDevice) {
    unsupported("no NVIDIA GPU can be used, since the driver does not start: {} (error {})",
                explain(result), result);
  }
  if (count == 0) {
    unsupported("the driver sees no NVIDIA GPU. Check CUDA_VISIBLE_DEVICES, or use device 'cpu'.");
  }
  return count;
}

Target target_of(int device, int index) {
  using enum api::DeviceAttribute;
  const auto ask = [&](api::DeviceAttribute attribute) {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, attribute, device), "describe the GPU");
    return value;
  };
  const int architecture = ask(major) * 10 + ask(minor);
  const auto name = [&] {
    std::array<char, 256> text{};
    driver().cuDeviceGetName(text.data(), text.size() - 1, device);
    return fmt::format("cuda:{} ({})", index, text.data());
  };
  Target target = with_context(name, [&] { return typical_target(architecture); });

  const int count = ask(multiprocessors);
  target.flops_per_second *= static_cast<double>(count) / target.multiprocessors;
  target.multiprocessors = count;
  target.shared_bytes = ask(shared_bytes_per_block);
  target.l2_bytes = ask(l2_bytes);
  // Two transfers in a cycle, of which kernels reach nine tenths. Integrated GPUs may not say.
  const double peak = 2e3 * ask(memory_kilohertz) * ask(memory_bus_bits) / 8;
  if (peak > 0) target.bytes_per_second = 0.9 * peak;
  return target;
}

}  // namespace

const Gpu& Gpu::open(int index) {
  static std::mutex mutex;
  static auto* const opened = new std::map<int, Gpu>;
  const std::scoped_lock lock(mutex);
  if (!opened->contains(index)) opened->emplace(index, Gpu(index));
  return opened->at(index);
}

Gpu::Gpu(int index) : index_(index) {
  if (const int count = count_gpus(); index < 0 || index >= count) {
    unsupported("there is no cuda:{}; the driver sees {}", index,
                count == 1 ? "only cuda:0" : fmt::format("cuda:0 to cuda:{}", count - 1));
  }
  int device = 0;
  check(driver().cuDeviceGet(&device, index), "find the GPU");
  target_ = target_of(device, index);
  check(driver().cuDevicePrimaryCtxRetain(&context_, device), fmt::format("open cuda:{}", index));
}

// A failure here shows in the call that needed the context.
Gpu::Scope::Scope(const Gpu* gpu) noexcept {
  if (gpu == nullptr) return;
  driver().cuCtxGetCurrent(&previous_);
  switched_ = previous_ != gpu->context_;
  if (switched_) driver().cuCtxSetCurrent(gpu->context_);
}

Gpu::Scope::~Scope() {
  if (switched_) driver().cuCtxSetCurrent(previous_);
}

Target typical_target(int architecture) {
  constexpr int64_t kMebibyte = 1 << 20;
  if (architecture < kOldestArchitecture) {
    unsupported("{} is too old: Tenon needs {} (Ampere) or later", architecture_name(architecture),
                architecture_name(kOldestArchitecture));
  }
  switch (architecture) {
    case 80: return {80, 108, 163 << 10, 40 * kMebibyte, 1.7e12, 290e12};  // A100
    case 86: return {86, 72, 99 << 10, 6 * kMebibyte, 0.54e12, 115e12};    // A10
    case 87: return {87, 16, 163 << 10, 4 * kMebibyte, 0.18e12, 40e12};    // Orin
    case 90: return {};                                                    // H100
    case 100:
    case 103:
      return {architecture, 148, 227 << 10, 126 * kMebibyte, 7e12, 1800e12};  // B200
    // An L40. No GPU since Ampere has less shared memory.
    default: return {architecture, 142, 99 << 10, 96 * kMebibyte, 0.78e12, 170e12};
  }
}

std::string architecture_name(int architecture) {
  return fmt::format("sm_{}", architecture);
}

}  // namespace tenon::cuda
