#include "cpu/plan/dense_map.h"

#include <algorithm>
#include <cstring>

#include "base/memory.h"
#include "cpu/plan/assembler.h"
#include "cpu/plan/machine.h"
#include "cpu/plan/shuffled_map.h"
#include "expr/evaluate.h"

namespace tenon::cpu {
namespace {

/// The floats of a few operands fit in any L1 cache.
constexpr int64_t kBlock = 512;

bool is_encoded(Encoding encoding) {
  return encoding.dtype != DType::f32;
}

class EncodedProgram {
 public:
  EncodedProgram(Program program, std::vector<Encoding> inputs, Encoding output)
      : program_(std::move(program)),
        inputs_(std::move(inputs)),
        output_(output),
        encoded_(is_encoded(output) || std::ranges::any_of(inputs_, is_encoded)) {}

  void operator()(const void* const* inputs, Results out) const {
    // A bare conversion needs no machine.
    if (program_.commands.size() == 1 && inputs_.size() == 1 && encoded_) {
      if (!is_encoded(inputs_[0]))
        return kernels_.encode(output_, static_cast<const float*>(inputs[0]), out);
      if (!is_encoded(output_) && !out.stream)
        return kernels_.decode(inputs_[0], inputs[0], static_cast<float*>(out.data), out.count);
    }

    alignas(kCacheLine) float values[kMaxInputs][kBlock];
    std::array<Operand, kMaxInputs> operands;
    const int64_t block = encoded_ ? kBlock : out.count;
    const bool direct = !is_encoded(output_);
    for (int64_t first = 0; first < out.count; first += block) {
      const int64_t size = std::min(block, out.count - first);
      for (size_t i = 0; i < inputs_.size(); ++i) {
        const Encoding input = inputs_[i];
        const void* from = static_cast<const std::byte*>(inputs[i]) + first * size_of(input.dtype);
        if (is_encoded(input)) kernels_.decode(input, from, values[i], size);
        operands[i] = {is_encoded(input) ? values[i] : static_cast<const float*>(from), size, 1};
      }
      void* to = static_cast<std::byte*>(out.data) + first * size_of(output_.dtype);
      float* results = direct ? static_cast<float*>(to) : values[0];
      const bool stream = direct && out.stream;
      machine_(
          {program_.commands, {operands.data(), inputs_.size()}, 1, size, results, size, stream});
      if (!direct) kernels_.encode(output_, results, {to, size, out.stream});
    }
  }

 private:
  Program program_;
  std::vector<Encoding> inputs_;
  Encoding output_;
  bool encoded_;
  ProgramKernel machine_ = program_kernel();
  ElementKernels kernels_ = element_kernels();
};

}  // namespace

DenseMap map_by_table(Tensor table) {
  if (ByteTable bytes; table.bytes() == sizeof(bytes)) {
    std::memcpy(&bytes, table.data(), sizeof(bytes));
    if (std::optional<DenseMap> map = map_by_shuffles(bytes)) return *std::move(map);
  }
  const int64_t index_bytes = table.size() == 256 ? 1 : 2;
  const auto entry_bytes = static_cast<int64_t>(size_of(table.dtype()));
  return {[=, table = std::move(table), look_up = element_kernels().look_up](
              const void* const* inputs, Results out) {
            look_up({index_bytes, entry_bytes, table.data()}, inputs[0], out);
          },
          1.0};
}

DenseMap map_by_ramp(Ramp ramp, DType dtype) {
  return {[=, kernel = element_kernels().ramp](const void* const* inputs, Results out) {
            kernel(ramp, dtype, inputs[0], out);
          },
          0.3};
}

std::optional<DenseMap> map_by_spline(const Spline& spline) {
  const auto kernel = element_kernels().spline;
  if (kernel == nullptr) return std::nullopt;
  return DenseMap{[=](const void* const* inputs, Results out) { kernel(spline, inputs[0], out); },
                  0.6};
}

std::optional<DenseMap> map_by_machine(const expr::Expr& expr, std::vector<Encoding> inputs,
                                       Encoding output) {
  std::optional<Program> program = assemble(expr, static_cast<int>(inputs.size()));
  if (!program) return std::nullopt;
  const auto passes = std::ranges::count_if(inputs, is_encoded) + (is_encoded(output) ? 1 : 0);
  const double cycles =
      (program->cycles() + static_cast<double>(passes)) / Machine::detect(1).lanes;
  return DenseMap{EncodedProgram(std::move(*program), std::move(inputs), output), cycles};
}

DenseMap map_by_evaluator(expr::Expr expr, size_t inputs) {
  const double cycles = 4 * static_cast<double>(expr.code.size());
  return {[expr = std::move(expr), inputs](const void* const* from, Results out) {
            expr::Evaluator(expr, out.count).run({from, inputs}, out.data, out.count);
          },
          cycles};
}

}  // namespace tenon::cpu
