#include "engine/file/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "base/thread_pool.h"

namespace tenon::file {

uint64_t checksum(Bytes bytes, int threads) {
  // Part of the format.
  constexpr int64_t kBlockBytes = int64_t{256} << 10;
  std::vector<uint64_t> sums(divide_up(std::ssize(bytes), kBlockBytes));
  Team(threads).for_each(std::ssize(sums), [&](int64_t index, int /*member*/) {
    const Bytes rest = bytes.subspan(index * kBlockBytes);
    sums[index] = XXH3_64bits(rest.data(), std::min(std::ssize(rest), kBlockBytes));
  });
  return XXH3_64bits(sums.data(), std::span(sums).size_bytes());
}

}  // namespace tenon::file
