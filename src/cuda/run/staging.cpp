#include "cuda/run/staging.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/arithmetic.h"

namespace tenon::cuda {
namespace {

// A core copies about 10 GB/s, so this many keep up with the bus.
constexpr int kMostThreads = 8;
// What one thread copies at a time: long beside the microsecond that it takes to hand over.
constexpr size_t kShare = size_t{64} << 10;
constexpr size_t kLeastShared = 4 * kShare;
// A piece takes the bus several times as long as the call that queues it.
constexpr size_t kLeastPiece = size_t{512} << 10;
constexpr size_t kLargestPiece = size_t{4} << 20;
constexpr size_t kMostPinned = size_t{256} << 20;

/// Only the first or last piece is not overlapped, so that should be a small part.
size_t piece_for(size_t bytes) {
  const size_t wanted = std::clamp(bytes / 8, kLeastPiece, kLargestPiece);
  return round_up(divide_up(bytes, divide_up(bytes, wanted)), kShare);
}

bool is_pinned(const std::byte* data) {
  unsigned type = 0;
  return driver().cuPointerGetAttribute(&type, api::kPointerMemoryType, address_of(data)) ==
             api::kSuccess &&
         type == api::kHostMemory;
}

/// Whether the caller pinned all of this memory, and it is large enough for that to matter.
bool needs_no_staging(const std::byte* data, size_t bytes) {
  return bytes >= kShare && is_pinned(data) && is_pinned(data + bytes - 1);
}

}  // namespace

Staging::Staging(const Gpu& gpu, int threads) : gpu_(gpu), team_(std::min(threads, kMostThreads)) {}

void Staging::upload(const std::byte* from, std::byte* to, size_t bytes, api::Stream stream) {
  if (needs_no_staging(from, bytes)) return enqueue_copy(from, to, bytes, stream);
  for (size_t done = 0; done < bytes;) {
    const size_t piece = std::min(piece_for(bytes), bytes - done);
    std::byte* stage = reserve(piece, bytes - done, stream);
    copy_on_host(from + done, stage, piece);
    enqueue_copy(stage, to + done, piece, stream);
    done += piece;
  }
}

void Staging::download(const std::byte* from, std::byte* to, size_t bytes, api::Stream stream) {
  if (needs_no_staging(to, bytes)) return enqueue_copy(from, to, bytes, stream);
  for (size_t done = 0; done < bytes;) {
    const size_t piece = std::min(piece_for(bytes), bytes - done);
    std::byte* stage = reserve(piece, bytes - done, stream);
    enqueue_copy(from + done, stage, piece, stream);
    if (events_.size() == arrivals_.size()) events_.push_back(make_event(gpu_));
    record(events_[arrivals_.size()].get(), stream);
    arrivals_.push_back({stage, to + done, piece});
    done += piece;
  }
}

void Staging::finish(api::Stream stream) {
  for (size_t i = 0; i < arrivals_.size(); ++i) {
    check(driver().cuEventSynchronize(events_[i].get()), "finish the work on the GPU");
    copy_on_host(arrivals_[i].from, arrivals_[i].to, arrivals_[i].bytes);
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

void Staging::copy_on_host(const std::byte* from, std::byte* to, size_t bytes) {
  if (bytes < kLeastShared) {
    std::memcpy(to, from, bytes);
    return;
  }
  team_.for_each(divide_up(bytes, kShare), [&](int64_t share, int /*member*/) {
    const size_t start = share * kShare;
    std::memcpy(to + start, from + start, std::min(kShare, bytes - start));
  });
  team_.release();
}

}  // namespace tenon::cuda
