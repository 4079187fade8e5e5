#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "base/arithmetic.h"
#include "cpu/plan/mixed/program.h"
#include "cpu/plan/step.h"

namespace tenon::cpu {

/// An epilogue so simple that a kernel can do it in registers: clamp(x + addend, low, high).
struct AddAndClamp {
  /// Of the output's shape, satisfying `Layout::rows`.
  std::optional<View> addend;
  int64_t addend_stride = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  /// Null without an addend.
  const float* addend_at(const Frame& frame, int64_t row, int64_t column) const {
    return addend ? frame.at<const float>(*addend) + row * addend_stride + column : nullptr;
  }
};

/// A `Map` that runs on a block of a step's output while the block is in cache. It sees the
/// output as a matrix whose columns are the last axis and whose rows are all the others.
class Epilogue {
 public:
  /// An empty epilogue leaves the values as they are.
  Epilogue() = default;

  /// `operands` are the program's inputs in order, but for input `block_input`, if there is one,
  /// which is the block. They have a last stride of 0 or 1, and one shape: the output's, whose rows
  /// may be split into more axes.
  Epilogue(Program program, std::optional<int> block_input, std::vector<View> operands);
  /// The same in other types than float32. The output must not lie on the block.
  Epilogue(MixedProgram program, std::optional<int> block_input, std::vector<View> operands);

  bool empty() const { return program_.commands.empty() && !mixed_; }
  /// Whether it has other types than float32.
  bool converts() const { return mixed_ != nullptr; }
  DType dtype() const { return mixed_ ? mixed_->dtype() : DType::f32; }
  const std::vector<View>& reads() const { return operands_; }
  double cycles_per_vector() const {
    return mixed_ ? mixed_->cycles() : empty() ? 0 : program_.cycles();
  }

  /// Moves out as much as a kernel can do in registers: the clamp, and the addend if it takes one.
  /// The kernel must do that, and then apply what is left.
  AddAndClamp extract(bool with_addend);

  /// Rewrites these rows and columns. `block` points at the first of them, and `stride` floats
  /// separate its rows.
  void apply(const Frame& frame, Interval rows, Interval columns, float* block,
             int64_t stride) const {
    if (!empty()) apply(frame, rows, columns, {block, stride, 1}, block, stride);
  }

  /// The same from one place to another.
  void apply(const Frame& frame, Interval rows, Interval columns, const Operand& block, void* out,
             int64_t out_stride) const;

 private:
  /// Does every `phases_`-th of these rows, which lie in one period. The strides are between those.
  void apply_phase(const Frame& frame, Interval rows, Interval columns, const Operand& block,
                   void* out, int64_t out_stride) const;

  Program program_;
  std::shared_ptr<const MixedProgram> mixed_;
  int64_t block_bytes_ = sizeof(float);
  int64_t out_bytes_ = sizeof(float);
  std::optional<int> block_input_;
  std::vector<View> operands_;
  /// The operands without their last axis, merged as far as possible.
  std::vector<View> row_starts_;
  /// Within a period, every `phases_`-th row of an operand makes a plain matrix. There are several
  /// phases where the last axis that remains is short, as it is for pixels that repeat.
  int64_t period_ = std::numeric_limits<int64_t>::max();
  int64_t phases_ = 1;
  ProgramKernel kernel_ = nullptr;
};

}  // namespace tenon::cpu
