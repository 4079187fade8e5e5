#include <algorithm>
#include <optional>

#include "cpu/kernels/softmax.h"
#include "cpu/plan/panel_product.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

/// A task packs the keys and values of a head, and then takes blocks of queries through both
/// products, so that the scores never leave the cache.
class Attention {
 public:
  /// `operands` are the primitive's inputs, in order.
  Attention(const Machine& machine, std::span<const View> operands, const View& output, float scale)
      : queries_(operands[0], output.shape),
        keys_(operands[1], output.shape),
        values_(operands[2], output.shape),
        output_(output, output.shape),
        scale_(scale),
        scores_stride_(product_.padded(keys_.rows())),
        mixed_stride_(product_.padded(values_.columns())),
        partition_(product_.partition(machine, output_.count(), output_.rows(), cycles())) {
    if (operands.size() > 3) mask_.emplace(operands[3], output.shape);
    // Half of the L1 cache for the scores, but enough tiles to repay bringing a panel there.
    const int64_t tile_bytes = product_.tile_rows() * scores_stride_ * kFloatBytes;
    block_rows_ =
        std::clamp<int64_t>(machine.l1_bytes / 2 / tile_bytes, 4, 8) * product_.tile_rows();
  }

  int64_t tasks() const { return partition_.tasks(); }
  int64_t scratch_bytes() const { return (sums_offset() + block_rows_) * kFloatBytes; }

  void operator()(int64_t task, const Frame& frame) const {
    auto* scratch = reinterpret_cast<float*>(frame.scratch);
    partition_.for_each(task, [&](int64_t head, Interval rows) {
      product_.pack({keys_.at(frame, head), keys_.columns(), keys_.rows(), keys_.column_stride(),
                     keys_.row_stride()},
                    scratch);
      product_.pack({values_.at(frame, head), values_.rows(), values_.columns(),
                     values_.row_stride(), values_.column_stride()},
                    scratch + values_offset());
      const Head pointers{queries_.at(frame, head), mask_ ? mask_->at(frame, head) : nullptr,
                          output_.at(frame, head)};
      for_each_block(rows, block_rows_, [&](Interval block) { attend(pointers, block, scratch); });
    });
  }

 private:
  struct Head {
    const float* queries;
    const float* mask;
    float* output;
  };

  // Scratch memory holds the packed keys, and then these.
  int64_t values_offset() const { return keys_.columns() * scores_stride_; }
  int64_t scores_offset() const { return values_offset() + values_.rows() * mixed_stride_; }
  int64_t mixed_offset() const { return scores_offset() + block_rows_ * scores_stride_; }
  int64_t sums_offset() const { return mixed_offset() + block_rows_ * mixed_stride_; }

  double cycles() const {
    // The softmax of a score takes about as long as this many multiplications.
    constexpr int64_t kSoftmaxDepth = 14;
    return product_.cycles(output_.count() * output_.rows(),
                           keys_.columns() + mixed_stride_ + kSoftmaxDepth, keys_.rows());
  }

  void attend(const Head& head, Interval rows, float* scratch) const {
    float* scores = scratch + scores_offset();
    float* mixed = scratch + mixed_offset();
    float* sums = scratch + sums_offset();
    const int64_t mask_stride = mask_ ? mask_->row_stride() : 0;
    product_.multiply({.rows = rows.size(),
                       .columns = scores_stride_,
                       .depth = keys_.columns(),
                       .input = head.queries + rows.begin * queries_.row_stride(),
                       .input_stride = queries_.row_stride(),
                       .weights = scratch,
                       .out = scores,
                       .out_stride = scores_stride_});
    softmax_.exponentiate_scores({rows.size(), keys_.rows(), scores, scores_stride_, scale_,
                                  head.mask + rows.begin * mask_stride, mask_stride, sums});
    product_.multiply({.rows = rows.size(),
                       .columns = mixed_stride_,
                       .depth = values_.rows(),
                       .input = scores,
                       .input_stride = scores_stride_,
                       .weights = scratch + values_offset(),
                       .out = mixed,
                       .out_stride = mixed_stride_});
    softmax_.divide_rows({rows.size(), values_.columns(), mixed, mixed_stride_, sums,
                          head.output + rows.begin * output_.row_stride(), output_.row_stride()});
  }

  PanelProduct product_;
  SoftmaxKernels softmax_ = softmax_kernels();
  Matrices queries_;
  Matrices keys_;
  Matrices values_;
  Matrices output_;
  std::optional<Matrices> mask_;
  float scale_;
  int64_t scores_stride_;
  int64_t mixed_stride_;
  Partition partition_;
  int64_t block_rows_ = 0;
};

/// The mask with one contiguous element per key.
View mask_of(Planner& planner, ValueId value, int64_t keys) {
  View mask = planner.input(value, Layout::unit_inner);
  if (mask.shape.back() == keys) return mask;
  Shape shape = mask.shape;
  shape.at(shape.size() - 1) = keys;
  View repeated = planner.temporary(DType::f32, shape);
  planner.emit(copy_step(planner.machine(), broadcast(mask, shape), repeated));
  return repeated;
}

}  // namespace

bool plan_node(Planner& planner, const Node& node, const prim::Attention& attention) {
  const auto is_float32 = [&](ValueId value) {
    return planner.graph().type(value).dtype == DType::f32;
  };
  if (!std::ranges::all_of(node.inputs, is_float32)) return false;

  Step step{.kernel = "attention"};
  step.reads = {planner.input(node.inputs[0], Layout::unit_inner), planner.input(node.inputs[1]),
                planner.input(node.inputs[2])};
  const int64_t depth = step.reads[1].shape.back();
  const int64_t keys = step.reads[1].shape.end()[-2];
  if (node.inputs.size() > 3) step.reads.push_back(mask_of(planner, node.inputs[3], keys));
  const View output = planner.output(node.outputs[0], Layout::unit_inner);
  const int64_t width = output.shape.back();
  const int64_t queries = output.size() / width;

  Attention work(planner.machine(), step.reads, output, attention.scale);
  step.writes = {output};
  step.flops = 2 * static_cast<double>(queries * keys) * static_cast<double>(depth + width);
  step.tasks = work.tasks();
  step.scratch_bytes = work.scratch_bytes();
  step.run = std::move(work);
  planner.emit(std::move(step));
  return true;
}

}  // namespace tenon::cpu
