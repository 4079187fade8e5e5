#include <algorithm>
#include <optional>

#include "expr/evaluate.h"
#include "graph/reference/arrays.h"
#include "graph/reference/primitives.h"

namespace tenon::reference {
namespace {

/// An input of a map, block by block: in place, or repeated into a buffer if it broadcasts.
class Operand {
 public:
  Operand(const Tensor& tensor, const Shape& shape, int64_t block)
      : next_(bytes_of(tensor)), width_(size_of(tensor.dtype())) {
    if (tensor.shape() == shape) return;
    reader_.emplace(tensor, shape, broadcast_strides(tensor.shape()));
    buffer_.resize(block * width_);
  }

  const void* next(int64_t count) {
    if (reader_) {
      reader_->read(buffer_.data(), count);
      return buffer_.data();
    }
    next_ += count * width_;
    return next_ - count * width_;
  }

 private:
  const std::byte* next_;
  size_t width_;
  std::optional<StridedReader> reader_;
  std::vector<std::byte> buffer_;
};

}  // namespace

Tensor run(const prim::Map& map, const Call& call) {
  Tensor result(call.dtype, call.shape);
  const int64_t block = std::min(result.size(), expr::Evaluator::kBlock);
  expr::Evaluator evaluator(map.expr, block);
  std::vector<Operand> operands;
  operands.reserve(call.inputs.size());
  for (const Tensor& input : call.inputs) operands.emplace_back(input, call.shape, block);

  std::vector<const void*> blocks(operands.size());
  for (int64_t first = 0; first < result.size(); first += block) {
    const int64_t count = std::min(block, result.size() - first);
    for (size_t i = 0; i < operands.size(); ++i) blocks[i] = operands[i].next(count);
    evaluator.run(blocks, bytes_of(result) + first * size_of(call.dtype), count);
  }
  return result;
}

}  // namespace tenon::reference
