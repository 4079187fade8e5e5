#include <algorithm>
#include <optional>

#include "cpu/plan/panel_product.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

/// Each product is cut into bands of columns. A task packs one band of `right` into its scratch
/// memory, and runs blocks of rows over it.
class BatchedMatMul {
 public:
  BatchedMatMul(const Machine& machine, const View& left, const View& right,
                std::optional<View> bias, const Planner::Fused& fused)
      : left_(left, fused.output.shape),
        right_(right, fused.output.shape),
        output_(fused.output, fused.output.shape),
        bias_(std::move(bias)),
        epilogue_(fused.epilogue),
        count_(output_.count()),
        bands_(choose_bands(machine)),
        partition_(product_.partition(machine, bands_ * count_, rows(), cycles())) {
    const int64_t tile_bytes = product_.tile_rows() * (depth() + band_width()) * kFloatBytes;
    block_rows_ = std::clamp<int64_t>(machine.l1_bytes / tile_bytes, 4, 64) * product_.tile_rows();
  }

  int64_t tasks() const { return partition_.tasks(); }
  int64_t scratch_bytes() const { return (depth() + 1) * band_width() * kFloatBytes; }

  void operator()(int64_t task, const Frame& frame) const {
    auto* packed = reinterpret_cast<float*>(frame.scratch);
    float* bias = bias_ ? packed + depth() * band_width() : nullptr;
    std::pair<const float*, int64_t> packed_from;
    partition_.for_each(task, [&](int64_t group, Interval part) {
      const int64_t matrix = group % count_;
      const Interval band = part_of(columns(), bands_, group / count_, product_.panel_width());
      const float* right = right_.at(frame, matrix) + band.begin * right_.column_stride();
      // Matrices that are broadcast need no packing again.
      if (const std::pair source(right, band.begin); source != packed_from) {
        packed_from = source;
        product_.pack({right, depth(), band.size(), right_.row_stride(), right_.column_stride()},
                      packed);
        if (bias_) {
          product_.pack({frame.at<const float>(*bias_) + band.begin, 1, band.size(), 0, 1}, bias);
        }
      }
      const float* left = left_.at(frame, matrix);
      float* output = output_.at(frame, matrix) + band.begin;
      for_each_block(part, block_rows_, [&](Interval block) {
        float* out = output + block.begin * output_.row_stride();
        product_.multiply({.rows = block.size(),
                           .columns = band.size(),
                           .depth = depth(),
                           .input = left + block.begin * left_.row_stride(),
                           .input_stride = left_.row_stride(),
                           .weights = packed,
                           .bias = bias,
                           .out = out,
                           .out_stride = output_.row_stride()});
        if (epilogue_.empty()) return;
        const int64_t first = matrix * rows();
        epilogue_.apply(frame, {first + block.begin, first + block.end}, band, out,
                        output_.row_stride());
      });
    });
  }

 private:
  int64_t rows() const { return left_.rows(); }
  int64_t depth() const { return left_.columns(); }
  int64_t columns() const { return right_.columns(); }
  int64_t panels() const { return divide_up(columns(), product_.panel_width()); }
  int64_t band_width() const { return divide_up(panels(), bands_) * product_.panel_width(); }
  double cycles() const {
    return product_.cycles(count_ * std::max(rows(), product_.tile_rows()), depth(), columns());
  }

  /// A band fits in half of the L2 cache. Threads share a wide product by bands, since sharing it
  /// by rows makes each of them pack all of it.
  int64_t choose_bands(const Machine& machine) const {
    const int64_t fitting = divide_up(depth() * columns() * kFloatBytes, machine.l2_bytes / 2);
    const int64_t threads = machine.tasks_for(machine.threads, cycles());
    const int64_t sharing = rows() < columns() ? divide_up(threads, count_) : 1;
    return std::min(panels(), round_up(fitting, sharing));
  }

  PanelProduct product_;
  Matrices left_;
  Matrices right_;
  Matrices output_;
  std::optional<View> bias_;
  Epilogue epilogue_;
  int64_t count_;
  int64_t bands_;
  Partition partition_;
  int64_t block_rows_ = 0;
};

}  // namespace

bool plan_batched_matmul(Planner& planner, const Node& node) {
  if (planner.graph().type(node.inputs[0]).dtype != DType::f32) return false;
  const View left = planner.input(node.inputs[0], Layout::unit_inner);
  const View right = planner.input(node.inputs[1]);
  std::optional<View> bias;
  if (node.inputs.size() > 2) bias = planner.input(node.inputs[2], Layout::dense);
  const Planner::Fused fused = planner.fused_output(Layout::unit_inner);

  BatchedMatMul matmul(planner.machine(), left, right, bias, fused);
  Step step{.kernel = "batched matmul", .reads = {left, right}, .writes = {fused.output}};
  if (bias) step.reads.push_back(*bias);
  step.reads.insert(step.reads.end(), fused.epilogue.reads().begin(), fused.epilogue.reads().end());
  step.flops =
      2 * static_cast<double>(fused.output.size()) * static_cast<double>(left.shape.back());
  step.tasks = matmul.tasks();
  step.scratch_bytes = matmul.scratch_bytes();
  step.run = std::move(matmul);
  planner.emit(std::move(step));
  return true;
}

}  // namespace tenon::cpu
