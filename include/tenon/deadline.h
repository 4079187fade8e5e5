#pragma once

#include <chrono>
#include <optional>

namespace tenon {

/// For `RunOptions::deadline`. None for a time that would overflow the clock, such as infinity.
inline std::optional<std::chrono::steady_clock::time_point> deadline_after(double seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr double kDecades = 1e9;
  if (seconds > kDecades) return std::nullopt;
  return Clock::now() + duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

}  // namespace tenon
