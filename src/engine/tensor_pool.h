#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "tenon/tensor.h"

namespace tenon::engine {

/// Makes tensors whose memory comes back for reuse when their last copy is gone. The system would
/// unmap a large block and fault it in again on each run, which can take longer than filling it.
/// Any thread may call it, and the tensors may outlive it.
class TensorPool : public std::enable_shared_from_this<TensorPool> {
 public:
  TensorPool();

  /// The elements are uninitialised. The pool must be owned by a `shared_ptr`.
  Tensor make(DType dtype, const Shape& shape);

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    size_t bytes = 0;
  };
  struct Loan;

  Block take(size_t bytes);
  void give_back(Block block);

  std::mutex mutex_;
  /// The oldest comes first.
  std::vector<Block> idle_;
  size_t idle_bytes_ = 0;
};

}  // namespace tenon::engine
