#include "cuda/driver/resources.h"

#include "base/fail.h"

namespace tenon::cuda {
namespace {

void check_allocation(api::Result result, size_t bytes, std::string_view place) {
  if (result == api::kOutOfMemory) {
    throw Error(
        fmt::format("out of memory: {} bytes could not be allocated {}. Use smaller inputs, "
                    "or free what else is there.",
                    bytes, place));
  }
  check(result, "allocate memory");
}

}  // namespace

void Release::operator()(api::Stream stream) const {
  const Gpu::Scope scope(gpu);
  driver().cuStreamDestroy_v2(stream);
}

void Release::operator()(api::Event event) const {
  const Gpu::Scope scope(gpu);
  driver().cuEventDestroy_v2(event);
}

void Release::operator()(api::Module module) const {
  const Gpu::Scope scope(gpu);
  driver().cuModuleUnload(module);
}

void Release::operator()(api::Graph graph) const {
  const Gpu::Scope scope(gpu);
  driver().cuGraphDestroy(graph);
}

void Release::operator()(api::GraphExec graph) const {
  const Gpu::Scope scope(gpu);
  driver().cuGraphExecDestroy(graph);
}

Owned<api::Stream> make_stream(const Gpu& gpu) {
  api::Stream stream = nullptr;
  check(driver().cuStreamCreate(&stream, api::kNonBlockingStream), "create a stream");
  return {stream, {&gpu}};
}

Owned<api::Event> make_event(const Gpu& gpu) {
  api::Event event = nullptr;
  check(driver().cuEventCreate(&event, api::kEventWithoutTiming), "create an event");
  return {event, {&gpu}};
}

Memory Memory::on_device(const Gpu& gpu, size_t bytes) {
  if (bytes == 0) return {};
  api::Address address = 0;
  check_allocation(driver().cuMemAlloc_v2(&address, bytes), bytes,
                   fmt::format("on cuda:{}", gpu.device().index));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): host and device share one space of addresses
  return {reinterpret_cast<std::byte*>(address), bytes, {&gpu, false}};
}

Memory Memory::pinned(const Gpu& gpu, size_t bytes) {
  void* data = nullptr;
  check_allocation(driver().cuMemHostAlloc(&data, bytes, 0), bytes, "in the host's pinned memory");
  return {static_cast<std::byte*>(data), bytes, {&gpu, true}};
}

void Memory::Free::operator()(std::byte* data) const {
  const Gpu::Scope scope(gpu);
  if (pinned) {
    driver().cuMemFreeHost(data);
  } else {
    driver().cuMemFree_v2(address_of(data));
  }
}

void enqueue_copy(const void* from, void* to, size_t bytes, api::Stream stream) {
  if (bytes == 0) return;
  check(driver().cuMemcpyAsync(address_of(to), address_of(from), bytes, stream), "copy a tensor");
}

void record(api::Event event, api::Stream stream) {
  check(driver().cuEventRecord(event, stream), "record an event");
}

void enqueue_wait(api::Event event, api::Stream stream) {
  check(driver().cuStreamWaitEvent(stream, event, 0), "order two streams");
}

void synchronize(api::Stream stream) {
  check(driver().cuStreamSynchronize(stream), "finish the work on the GPU");
}

}  // namespace tenon::cuda
