#pragma once

namespace tenon::cpu {

/// What one core of this machine can do at best, measured once.
struct Roofline {
  double flops_per_second = 0;
  /// Reading data that is too large for the core's own caches.
  double bytes_per_second = 0;

  static const Roofline& measured();
};

}  // namespace tenon::cpu
