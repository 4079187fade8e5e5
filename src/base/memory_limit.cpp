#include "base/memory_limit.h"

#include <sys/sysinfo.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <fstream>

#include "base/control_groups.h"
#include "base/fail.h"
#include "base/recycling.h"

namespace tenon {
namespace {

constinit std::atomic<size_t> claimed = 0;

std::atomic<size_t>& limit() {
  static std::atomic<size_t> bytes = [] {
    const char* setting = std::getenv("TENON_MEMORY_LIMIT");
    return setting != nullptr && *setting != '\0' ? parse_memory_limit(setting) : usable_memory();
  }();
  return bytes;
}

bool try_claim(size_t bytes) {
  const size_t most = memory_limit();
  size_t held = claimed.load(std::memory_order_relaxed);
  do {
    if (held > most || bytes > most - held) return false;
  } while (!claimed.compare_exchange_weak(held, held + bytes, std::memory_order_relaxed));
  return true;
}

[[noreturn]] void fail_over_limit(size_t bytes) {
  throw Error(fmt::format(
      "out of memory: {} more bytes are needed, but Tenon holds {} of the {} that it may use. "
      "TENON_MEMORY_LIMIT changes that limit.",
      bytes, claimed_memory(), memory_limit()));
}

}  // namespace

size_t usable_memory(const std::filesystem::path& root) {
  struct sysinfo machine{};
  if (sysinfo(&machine) != 0) return SIZE_MAX;
  size_t least = machine.totalram * machine.mem_unit;
  for (const std::filesystem::path& group : control_groups("memory", root)) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      // A group without a limit has the word "max", or a huge number.
      if (size_t bytes = 0; std::ifstream(group / name) >> bytes) least = std::min(least, bytes);
    }
  }
  return least + machine.totalswap * machine.mem_unit;
}

size_t parse_memory_limit(std::string_view text) {
  constexpr std::string_view kUnits = "KMGT";
  std::string_view digits = text;
  size_t unit = 1;
  if (!text.empty() && kUnits.contains(text.back())) {
    unit <<= 10 * (1 + kUnits.find(text.back()));
    digits.remove_suffix(1);
  }
  size_t bytes = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), bytes);
  if (error != std::errc() || end != digits.end() || __builtin_mul_overflow(bytes, unit, &bytes)) {
    invalid("TENON_MEMORY_LIMIT is {:?}, but must be a size such as 512M or 4G", text);
  }
  return bytes;
}

size_t memory_limit() {
  return limit().load(std::memory_order_relaxed);
}

void set_memory_limit(size_t bytes) {
  limit().store(bytes, std::memory_order_relaxed);
}

void claim_memory(size_t bytes) {
  if (try_claim(bytes)) return;
  release_recycled_memory();
  if (!try_claim(bytes)) fail_over_limit(bytes);
}

void unclaim_memory(size_t bytes) {
  claimed.fetch_sub(bytes, std::memory_order_relaxed);
}

size_t claimed_memory() {
  return claimed.load(std::memory_order_relaxed);
}

void check_storable(size_t bytes) {
  if (bytes > memory_limit()) fail_over_limit(bytes);
}

}  // namespace tenon
