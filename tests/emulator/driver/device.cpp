#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "driver/driver.h"

namespace emulator {
namespace {

std::mutex mutex;
char primary_context;
thread_local void* current_context = nullptr;
thread_local Failure last_failure{kSuccess, "no error"};

}  // namespace

void require(bool condition, const std::string& message, Result result) {
  if (!condition) throw Failure{result, message};
}

Result serve(const std::function<void()>& body) {
  const std::scoped_lock lock(mutex);
  try {
    require(current_context != nullptr, "the thread has no current context", kInvalidContext);
    body();
    return kSuccess;
  } catch (const Failure& failure) {
    last_failure = failure;
  } catch (const std::bad_alloc&) {
    last_failure = {kOutOfMemory, "out of memory"};
  }
  return last_failure.result;
}

int architecture() {
  const char* name = std::getenv("TENON_EMULATED_ARCH");
  return name != nullptr && std::string_view(name) == "sm_80" ? 80 : 90;
}

int most_shared_bytes() {
  return (architecture() == 90 ? 227 : 163) << 10;
}

EMULATOR_EXPORT cuInit(unsigned /*flags*/) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible == nullptr || visible[0] == '0' ? kSuccess : Result{api::kNoDevice};
}

EMULATOR_EXPORT cuDriverGetVersion(int* version) {
  *version = 13000;
  return kSuccess;
}

EMULATOR_EXPORT cuGetErrorString(Result result, const char** text) {
  *text = result == last_failure.result ? last_failure.message.c_str() : "the emulator refused";
  return kSuccess;
}

EMULATOR_EXPORT cuDeviceGetCount(int* count) {
  *count = 1;
  return kSuccess;
}

EMULATOR_EXPORT cuDeviceGet(int* device, int ordinal) {
  *device = 0;
  return ordinal == 0 ? kSuccess : kInvalidDevice;
}

EMULATOR_EXPORT cuDeviceGetName(char* name, int bytes, int /*device*/) {
  std::snprintf(name, bytes, "Emulated %s", architecture() == 90 ? "H100" : "A100");
  return kSuccess;
}

EMULATOR_EXPORT cuDeviceGetAttribute(int* value, api::DeviceAttribute attribute, int /*device*/) {
  using enum api::DeviceAttribute;
  const bool hopper = architecture() == 90;
  const std::map<api::DeviceAttribute, int> values{
      {multiprocessors, hopper ? 132 : 108},
      {memory_kilohertz, hopper ? 2'619'000 : 1'593'000},
      {memory_bus_bits, 5120},
      {l2_bytes, (hopper ? 50 : 40) << 20},
      {major, architecture() / 10},
      {minor, 0},
      {shared_bytes_per_block, most_shared_bytes()}};
  if (!values.contains(attribute)) return kInvalidValue;
  *value = values.at(attribute);
  return kSuccess;
}

EMULATOR_EXPORT cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  *context = &primary_context;
  return kSuccess;
}

EMULATOR_EXPORT cuCtxGetCurrent(void** context) {
  *context = current_context;
  return kSuccess;
}

EMULATOR_EXPORT cuCtxGetDevice(int* device) {
  *device = 0;
  return kSuccess;
}

EMULATOR_EXPORT cuCtxSetCurrent(void* context) {
  current_context = context;
  return kSuccess;
}

}  // namespace emulator
