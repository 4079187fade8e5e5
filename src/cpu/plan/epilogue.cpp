#include "cpu/plan/epilogue.h"

#include <algorithm>

namespace tenon::cpu {

Epilogue::Epilogue(Program program, std::optional<int> block_input, std::vector<View> operands)
    : program_(std::move(program)),
      block_input_(block_input),
      operands_(std::move(operands)),
      row_starts_(operands_),
      kernel_(program_kernel()) {
  for (View& view : row_starts_) {
    view.shape.pop_back();
    view.strides.pop_back();
  }
  if (row_starts_.empty()) return;
  coalesce(row_starts_);
  constexpr int64_t kMostPhases = 8;
  const Shape& shape = row_starts_[0].shape;
  period_ = shape.back();
  if (shape.size() > 1 && period_ <= kMostPhases && period_ < shape[shape.size() - 2]) {
    phases_ = period_;
    period_ *= shape[shape.size() - 2];
  }
}

Epilogue::Epilogue(MixedProgram program, std::optional<int> block_input, std::vector<View> operands)
    : Epilogue(Program(), block_input, std::move(operands)) {
  if (block_input) block_bytes_ = static_cast<int64_t>(size_of(program.input_dtype(*block_input)));
  out_bytes_ = static_cast<int64_t>(size_of(program.dtype()));
  mixed_ = std::make_shared<const MixedProgram>(std::move(program));
}

AddAndClamp Epilogue::extract(bool with_addend) {
  std::span<const Command> rest = program_.commands;
  const auto take = [&](Opcode opcode) -> const Command* {
    if (rest.empty() || rest.front().opcode != opcode) return nullptr;
    const Command* command = rest.data();
    rest = rest.subspan(1);
    return command;
  };

  AddAndClamp result;
  const Command* load = take(Opcode::load);
  const Command* add = take(Opcode::add);
  const Command* clamp = take(Opcode::clamp);
  if (!load || !rest.empty() || operands_.size() != (add ? 1U : 0U)) return {};
  if (add) {
    const bool adds_the_two_inputs = load->a + add->a == 1;
    if (!with_addend || !adds_the_two_inputs || !satisfies(operands_[0], Layout::rows)) return {};
    result.addend = operands_[0];
    result.addend_stride = row_stride(operands_[0]);
  }
  if (clamp) {
    result.low = clamp->k[0];
    result.high = clamp->k[1];
  }
  *this = {};
  return result;
}

void Epilogue::apply(const Frame& frame, Interval rows, Interval columns, const Operand& block,
                     void* out, int64_t out_stride) const {
  for (int64_t begin = rows.begin; begin < rows.end;) {
    const int64_t end =
        period_ >= rows.end ? rows.end : std::min(rows.end, round_up(begin + 1, period_));
    for (int64_t row = begin; row < std::min(end, begin + phases_); ++row) {
      const int64_t done = row - rows.begin;
      const void* from =
          static_cast<const std::byte*>(block.data) + done * block.row_stride * block_bytes_;
      apply_phase(frame, {row, end}, columns, {from, phases_ * block.row_stride, 1},
                  static_cast<std::byte*>(out) + done * out_stride * out_bytes_,
                  phases_ * out_stride);
    }
    begin = end;
  }
}

void Epilogue::apply_phase(const Frame& frame, Interval rows, Interval columns,
                           const Operand& block, void* out, int64_t out_stride) const {
  std::array<Operand, kMaxInputs> inputs;
  const size_t count = operands_.size() + (block_input_ ? 1 : 0);
  for (size_t input = 0, operand = 0; input < count; ++input) {
    if (block_input_ == static_cast<int>(input)) {
      inputs[input] = block;
      continue;
    }
    const View& view = operands_[operand];
    const View& starts = row_starts_[operand++];
    const int64_t stride = starts.strides[starts.rank() - (phases_ == 1 ? 1 : 2)];
    // A single column may have any stride. These choices let the kernel merge its rows.
    const int64_t column_stride =
        view.shape.back() > 1 ? view.strides.back() : static_cast<int64_t>(stride != 0);
    const int64_t start =
        starts.rank() == 1 ? rows.begin * stride : offset_of(starts, starts.rank(), rows.begin);
    const int64_t first = start + columns.begin * column_stride;
    inputs[input] = mixed_ ? Operand{frame.at<const std::byte>(view) +
                                         first * static_cast<int64_t>(size_of(view.dtype)),
                                     stride, column_stride}
                           : Operand{frame.at<const float>(view) + first, stride, column_stride};
  }
  const int64_t taken = phases_ == 1 ? rows.size() : divide_up(rows.size(), phases_);
  const std::span<const Operand> operands(inputs.data(), count);
  if (mixed_) return mixed_->run(operands, taken, columns.begin, columns.size(), out, out_stride);
  kernel_(
      {program_.commands, operands, taken, columns.size(), static_cast<float*>(out), out_stride});
}

}  // namespace tenon::cpu
