#include <cstdio>
#include <cstring>

#include "driver/driver.h"
#include "machine/memory.h"

namespace emulator {
namespace {

/// Poison touches every page, so the device is far smaller than a real one.
constexpr size_t kLargestAllocation = size_t{4} << 30;
constexpr unsigned kDeviceMemory = 2;

struct Allocation {
  std::unique_ptr<GuardedMemory> memory;
  unsigned type;
};

/// Never destroyed, since other libraries free memory as the process ends.
auto& allocations = *new std::map<const void*, Allocation>;

/// Null for the host's pageable memory.
const Allocation* find(const void* start, size_t bytes) {
  auto after = allocations.upper_bound(start);
  if (after == allocations.begin()) return nullptr;
  const Allocation& allocation = (--after)->second;
  if (!allocation.memory->contains(start, 1)) return nullptr;
  require(allocation.memory->contains(start, bytes), "the bytes run past their allocation");
  return &allocation;
}

Result allocate(void** address, size_t bytes, unsigned type) {
  return serve([&] {
    require(bytes > 0, "an allocation cannot be empty");
    require(bytes <= kLargestAllocation, "out of memory", kOutOfMemory);
    auto memory = std::make_unique<GuardedMemory>(bytes, 256);
    memory->poison();
    *address = memory->data();
    allocations[*address] = {std::move(memory), type};
  });
}

Result release(void* address, unsigned type) {
  return serve([&] {
    const auto found = allocations.find(address);
    require(found != allocations.end() && found->second.type == type, "no such allocation");
    synchronize_device();
    // Destructors free memory, and would swallow an error.
    if (!found->second.memory->margins_intact()) {
      std::fprintf(stderr,
                   "emulator: there was a write just outside of an allocation of %zu bytes\n",
                   found->second.memory->size());
      std::abort();
    }
    allocations.erase(found);
  });
}

}  // namespace

EMULATOR_EXPORT cuMemAlloc_v2(void** address, size_t bytes) {
  return allocate(address, bytes, kDeviceMemory);
}

EMULATOR_EXPORT cuMemFree_v2(void* address) {
  return release(address, kDeviceMemory);
}

EMULATOR_EXPORT cuMemHostAlloc(void** address, size_t bytes, unsigned /*flags*/) {
  return allocate(address, bytes, api::kHostMemory);
}

EMULATOR_EXPORT cuMemFreeHost(void* address) {
  return release(address, api::kHostMemory);
}

/// As with the real driver, pageable memory is done with when this returns.
EMULATOR_EXPORT cuMemcpyAsync(char* to, const char* from, size_t bytes, Stream* stream) {
  return serve([&] {
    if (bytes == 0) return;
    if (find(from, bytes) == nullptr) {
      enqueue(stream, [to, staged = std::string(from, bytes)] { staged.copy(to, staged.size()); });
    } else {
      enqueue(stream, [=] { std::memmove(to, from, bytes); });
    }
    if (find(to, bytes) == nullptr) synchronize(stream);
  });
}

EMULATOR_EXPORT cuMemsetD8Async(void* to, unsigned char byte, size_t bytes, Stream* stream) {
  return serve([&] {
    if (bytes == 0) return;
    require(find(to, bytes) != nullptr, "the memory is not the device's");
    enqueue(stream, [=] { std::memset(to, byte, bytes); });
  });
}

EMULATOR_EXPORT cuPointerGetAttributes(unsigned count, const int* attributes, unsigned** values,
                                       const void* address) {
  return serve([&] {
    require(count == 1 && attributes[0] == api::kPointerMemoryType,
            "the emulator lacks this attribute");
    const Allocation* allocation = find(address, 1);
    *values[0] = allocation != nullptr ? allocation->type : 0;
  });
}

}  // namespace emulator
