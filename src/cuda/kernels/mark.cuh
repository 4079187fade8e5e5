#pragma once

#include "turn.cuh"

namespace tenon::cuda {

/// Does nothing but stamp the time at which the work before it has ended.
inline void mark(const Turn& turn) {
  turn.wait();
}

}  // namespace tenon::cuda
