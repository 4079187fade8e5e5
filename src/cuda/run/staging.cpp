#include "cuda/run/staging.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/arithmetic.h"
#include "base/thread_pool.h"

namespace tenon::cuda {
namespace {

// A core copies about 10 GB/s, so this many keep up with the bus.
constexpr int kMostThreads = 8;
// Waking them can take 100 microseconds, in which one core copies this much.
constexpr size_t kLeastShared = size_t{1} << 20;
// What one thread copies at a time: long beside the microsecond that it takes to hand over.
constexpr size_t kShare = size_t{64} << 10;
// The bus takes about twice as long over this as the call that queues it.
constexpr size_t kLeastPiece = size_t{256} << 10;
constexpr size_t kLargestPiece = size_t{8} << 20;
constexpr size_t kMostPinned = size_t{256} << 20;

/// Nothing overlaps the first piece of a download or the last, so those should be a small part.
size_t piece_for(size_t bytes) {
  const size_t wanted =
      std::clamp(bytes / 8, bytes < kLeastShared ? kLeastPiece : 2 * kLeastPiece, kLargestPiece);
  return round_up(divide_up(bytes, divide_up(bytes, wanted)), kShare);
}

void copy_share(const std::byte* from, std::byte* to, size_t bytes, size_t share) {
  const size_t start = share * kShare;
  std::memcpy(to + start, from + start, std::min(kShare, bytes - start));
}

bool is_pinned(const std::byte* data) {
  // The call for one attribute fails on ordinary memory, which compute-sanitizer would report.
  int attribute = api::kPointerMemoryType;
  unsigned type = 0;
  void* answer = &type;
  check(driver().cuPointerGetAttributes(1, &attribute, &answer, address_of(data)),
        "tell what kind of memory an array is in");
  return type == api::kHostMemory;
}

/// Whether the caller pinned all of this memory, and it is large enough for that to matter.
bool needs_no_staging(const std::byte* data, size_t bytes) {
  return bytes >= kShare && is_pinned(data) && is_pinned(data + bytes - 1);
}

}  // namespace

template <class Work>
void Staging::for_each_share(size_t bytes, bool shared, const Work& work) {
  const int64_t shares = divide_up(bytes, kShare);
  if (shared) {
    Team(threads_).for_each(shares, work);
  } else {
    for (int64_t share = 0; share < shares; ++share) work(share, 0);
  }
}

Staging::Staging(const Gpu& gpu, int threads)
    : gpu_(gpu), threads_(std::min(threads, kMostThreads)) {}

bool Staging::is_one_threads_work(size_t bytes) {
  return bytes >= kShare && bytes < kLeastShared;
}

void Staging::upload(const std::byte* from, std::byte* to, size_t bytes, api::Stream stream) {
  if (needs_no_staging(from, bytes)) return enqueue_copy(from, to, bytes, stream);
  for (size_t done = 0; done < bytes;) {
    const size_t piece = std::min(kLargestPiece, bytes - done);
    send(from + done, reserve(piece, bytes - done, stream), to + done, piece, stream);
    done += piece;
  }
}

void Staging::send(const std::byte* from, std::byte* stage, std::byte* to, size_t bytes,
                   api::Stream stream) {
  std::array<std::atomic<bool>, kLargestPiece / kShare> staged{};
  std::atomic<size_t> next = 0;
  size_t sent = 0;
  const auto send_staged = [&](size_t least) {
    size_t end = sent;
    while (end < bytes && staged[end / kShare]) end = std::min(end + kShare, bytes);
    if (end - sent < least) return;
    enqueue_copy(stage + sent, to + sent, end - sent, stream);
    sent = end;
  };
  // All threads take the shares in order, and this one hands on what is ready as it goes.
  for_each_share(bytes, bytes >= kLeastShared, [&](int64_t /*task*/, int member) {
    const size_t share = next++;
    copy_share(from, stage, bytes, share);
    staged[share] = true;
    if (member == 0) send_staged(kLeastPiece);
  });
  send_staged(1);
}

void Staging::download(const std::byte* from, std::byte* to, size_t bytes, api::Stream stream) {
  if (needs_no_staging(to, bytes)) return enqueue_copy(from, to, bytes, stream);
  for (size_t done = 0; done < bytes;) {
    const size_t piece = std::min(piece_for(bytes), bytes - done);
    std::byte* stage = reserve(piece, bytes - done, stream);
    enqueue_copy(from + done, stage, piece, stream);
    if (events_.size() == arrivals_.size()) events_.push_back(make_event(gpu_));
    record(events_[arrivals_.size()].get(), stream);
    arrivals_.push_back({stage, to + done, piece, bytes >= kLeastShared});
    done += piece;
  }
}

void Staging::finish(api::Stream stream) {
  for (size_t i = 0; i < arrivals_.size(); ++i) {
    check(driver().cuEventSynchronize(events_[i].get()), "finish the work on the GPU");
    const Arrival& arrival = arrivals_[i];
    for_each_share(arrival.bytes, arrival.shared, [&](int64_t share, int /*member*/) {
      copy_share(arrival.from, arrival.to, arrival.bytes, share);
    });
  }
  arrivals_.clear();
  synchronize(stream);
  used_ = 0;
}

std::byte* Staging::reserve(size_t piece, size_t remaining, api::Stream stream) {
  if (used_ + piece > pinned_.size()) {
    // It grows until a whole run fits, so that later ones need not wait here.
    const size_t wanted = std::min(std::bit_ceil(used_ + remaining + kShare), kMostPinned);
    finish(stream);
    if (wanted > pinned_.size()) {
      pinned_ = {};
      pinned_ = Memory::pinned(gpu_, wanted);
    }
  }
  std::byte* room = pinned_.data() + used_;
  used_ += round_up(piece, kCacheLine);
  return room;
}

}  // namespace tenon::cuda
