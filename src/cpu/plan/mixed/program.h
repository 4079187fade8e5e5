#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "cpu/kernels/copy.h"
#include "cpu/kernels/rescale.h"
#include "cpu/plan/assembler.h"
#include "cpu/plan/dense_map.h"
#include "graph/graph.h"

namespace tenon::cpu {

/// An expression that goes between integers and float32, as a few passes over a tile in L1.
class MixedProgram {
 public:
  static constexpr size_t kMostPasses = 12;

  struct Rescale {
    Rescaling rescaling;
    /// As `RescaleCall` wants them.
    std::vector<float> scales;
    std::vector<float> shifts;
    bool per_column = false;
  };

  struct Pass {
    /// A `DenseMap` is a table from bytes to bytes.
    std::variant<Rescale, DenseMap, Program> work;
    /// Positions in the list of all inputs followed by the results of the passes.
    std::vector<int> operands;
    DType dtype = DType::f32;
  };

  /// The last pass gives the result.
  MixedProgram(std::vector<DType> inputs, std::vector<Pass> passes);

  DType input_dtype(size_t input) const { return dtypes_[input]; }
  DType dtype() const { return dtypes_.back(); }
  /// Whether any part of it runs on the accumulator machine.
  bool uses_machine() const;
  /// Roughly what it costs per vector of floats.
  double cycles() const;

  /// The matrices start at column `first_column` of those that the constants are for.
  void run(std::span<const Operand> inputs, int64_t rows, int64_t first_column, int64_t columns,
           void* out, int64_t out_stride) const;

 private:
  struct Tile {
    int64_t rows;
    int64_t first_column;
    int64_t columns;
  };

  void run_tile(std::span<Operand> values, const Tile& tile, void* out, int64_t out_stride) const;
  void run_pass(const Pass& pass, std::span<const Operand> values, const Tile& tile, void* out,
                int64_t out_stride) const;

  /// Of the inputs, and then of the passes.
  std::vector<DType> dtypes_;
  std::vector<Pass> passes_;
  bool per_column_ = false;
  RescaleKernels rescale_ = rescale_kernels();
  ProgramKernel machine_ = program_kernel();
  CopyKernels copy_ = copy_kernels();
};

/// What is known of an input of an expression.
struct MixedInput {
  /// How it lies in memory. Sums that the expression takes for int32 may be whole floats.
  DType stored = DType::f32;
  /// Whether it is the result of a dot, on whose last bit nobody can rely.
  bool is_sum = false;
  /// Set for a constant that has one element for each column.
  const Tensor* per_column = nullptr;
};

/// There is none if the expression computes in any type but float32, other than in a function from
/// bytes to bytes, or makes integers in any way but by rounding. A quantised result of sums or of
/// quantised inputs may differ from the reference by a step where that is nearly a tie.
std::optional<MixedProgram> compile_mixed(const expr::Expr& expr,
                                          std::span<const MixedInput> inputs);

/// The same for a `Map` of a static graph. If `as_floats` is among its inputs, that lies in memory
/// as whole numbers in float32.
std::optional<MixedProgram> compile_mixed(const Graph& graph, const Node& map,
                                          std::optional<ValueId> as_floats = {});

}  // namespace tenon::cpu
