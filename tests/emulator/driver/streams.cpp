#include "driver/driver.h"

namespace emulator {
namespace {

/// Never destroyed, since other libraries use streams as the process ends.
auto& streams = *new std::map<Stream*, std::shared_ptr<Stream>>;

/// The handles 0, 1 and 2.
bool is_default(const Stream* stream) {
  return reinterpret_cast<uintptr_t>(stream) <= 2;
}

Stream& known(Stream* stream) {
  require(streams.contains(stream), "there is no such stream");
  return *stream;
}

struct Event {
  std::shared_ptr<Stream> stream;
  size_t count = 0;

  void operator()() const {
    if (stream != nullptr) stream->finish(count);
  }
};

}  // namespace

/// A fault drops the work behind it. Unlike a real one it does not last, so later tests can run.
void Stream::finish(size_t count) {
  while (!queue.empty() && started < count) {
    const Work work = std::move(queue.front());
    queue.pop_front();
    ++started;
    try {
      work();
    } catch (const Failure&) {
      started += queue.size();
      queue.clear();
      throw;
    }
  }
}

void enqueue(Stream* stream, Work work) {
  if (is_default(stream)) return work();
  if (known(stream).capture == nullptr) return stream->queue.push_back(std::move(work));
  auto& nodes = stream->capture->nodes;
  nodes.push_back({std::move(work)});
  if (nodes.size() > 1) nodes.back().dependencies.push_back(nodes.size() - 2);
}

void synchronize(Stream* stream) {
  if (is_default(stream)) return;
  require(known(stream).capture == nullptr, "a stream cannot be waited for in a capture",
          kCapturing);
  stream->finish();
}

void synchronize_device() {
  for (const auto& [handle, stream] : streams) stream->finish();
}

EMULATOR_EXPORT cuCtxSynchronize() {
  return serve(synchronize_device);
}

EMULATOR_EXPORT cuStreamCreate(Stream** handle, unsigned /*flags*/) {
  return serve([&] {
    static unsigned long long last_id = 2;
    const auto stream = std::make_shared<Stream>();
    stream->id = ++last_id;
    *handle = stream.get();
    streams[*handle] = stream;
  });
}

EMULATOR_EXPORT cuStreamDestroy_v2(Stream* stream) {
  return serve([&] {
    known(stream).finish();
    streams.erase(stream);
  });
}

EMULATOR_EXPORT cuStreamGetId(Stream* stream, unsigned long long* id) {
  return serve([&] { *id = is_default(stream) ? 1 : known(stream).id; });
}

EMULATOR_EXPORT cuStreamSynchronize(Stream* stream) {
  return serve([&] { synchronize(stream); });
}

EMULATOR_EXPORT cuStreamWaitEvent(Stream* stream, const Event* event, unsigned /*flags*/) {
  return serve([&] { enqueue(stream, *event); });
}

EMULATOR_EXPORT cuStreamBeginCapture_v2(Stream* stream, int /*mode*/) {
  return serve([&] {
    require(known(stream).capture == nullptr, "the stream is in a capture already", kCapturing);
    stream->capture = std::make_unique<Graph>();
  });
}

EMULATOR_EXPORT cuStreamEndCapture(Stream* stream, Graph** graph) {
  return serve([&] {
    require(known(stream).capture != nullptr, "the stream is in no capture");
    *graph = stream->capture.release();
  });
}

EMULATOR_EXPORT cuEventCreate(Event** event, unsigned /*flags*/) {
  return serve([&] { *event = new Event; });
}

EMULATOR_EXPORT cuEventDestroy_v2(Event* event) {
  return serve([&] { delete event; });
}

EMULATOR_EXPORT cuEventRecord(Event* event, Stream* stream) {
  return serve([&] {
    *event = {};
    if (is_default(stream)) return;
    *event = {known(stream).shared_from_this(), stream->started + stream->queue.size()};
  });
}

/// Time passes while the host asks, so the answer is yes from the second time on.
EMULATOR_EXPORT cuEventQuery(const Event* event) {
  return serve([&] {
    const bool ready = event->stream == nullptr || event->stream->started >= event->count;
    (*event)();
    require(ready, "not ready", Result{api::kNotReady});
  });
}

EMULATOR_EXPORT cuEventSynchronize(const Event* event) {
  return serve(*event);
}

}  // namespace emulator
