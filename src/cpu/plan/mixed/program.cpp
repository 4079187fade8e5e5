#include "cpu/plan/mixed/program.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"

namespace tenon::cpu {
namespace {

// Long enough to make starting a pass cheap, and short enough that a few tiles stay in L1.
constexpr int64_t kTileElements = 1536;
using TileMemory = std::byte[kTileElements * sizeof(float)];

int64_t bytes_of(DType dtype) {
  return static_cast<int64_t>(size_of(dtype));
}

}  // namespace

MixedProgram::MixedProgram(std::vector<DType> inputs, std::vector<Pass> passes)
    : dtypes_(std::move(inputs)), passes_(std::move(passes)) {
  for (const Pass& pass : passes_) {
    dtypes_.push_back(pass.dtype);
    const auto* rescale = std::get_if<Rescale>(&pass.work);
    per_column_ = per_column_ || (rescale != nullptr && rescale->per_column);
  }
}

bool MixedProgram::uses_machine() const {
  return std::ranges::any_of(
      passes_, [](const Pass& pass) { return std::holds_alternative<Program>(pass.work); });
}

double MixedProgram::cycles() const {
  double total = 0;
  for (const Pass& pass : passes_) {
    const auto* program = std::get_if<Program>(&pass.work);
    total += program ? program->cycles() : std::holds_alternative<Rescale>(pass.work) ? 2 : 3;
  }
  return total;
}

void MixedProgram::run(std::span<const Operand> inputs, int64_t rows, int64_t first_column,
                       int64_t columns, void* out, int64_t out_stride) const {
  const auto continues = [&](const Operand& input) {
    return input.row_stride == input.column_stride * columns;
  };
  if (!per_column_ && out_stride == columns && std::ranges::all_of(inputs, continues)) {
    columns *= std::exchange(rows, 1);
  }
  const int64_t tile_rows = kTileElements / std::clamp<int64_t>(columns, 1, kTileElements);
  std::array<Operand, kMaxInputs + kMostPasses> values;
  for (int64_t row = 0; row < rows; row += tile_rows) {
    for (int64_t column = 0; column < columns; column += kTileElements) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        values[i] = inputs[i];
        values[i].data =
            static_cast<const std::byte*>(inputs[i].data) +
            (row * inputs[i].row_stride + column * inputs[i].column_stride) * bytes_of(dtypes_[i]);
      }
      run_tile({values.data(), dtypes_.size()},
               {std::min(tile_rows, rows - row), first_column + column,
                std::min(kTileElements, columns - column)},
               static_cast<std::byte*>(out) + (row * out_stride + column) * bytes_of(dtype()),
               out_stride);
    }
  }
}

void MixedProgram::run_tile(std::span<Operand> values, const Tile& tile, void* out,
                            int64_t out_stride) const {
  alignas(kCacheLine) TileMemory memory[kMostPasses];
  const std::span<Operand> results = values.last(passes_.size());
  for (size_t i = 0; i + 1 < passes_.size(); ++i) {
    run_pass(passes_[i], values, tile, memory[i], tile.columns);
    results[i] = {memory[i], tile.columns, 1};
  }
  run_pass(passes_.back(), values, tile, out, out_stride);
}

void MixedProgram::run_pass(const Pass& pass, std::span<const Operand> values, const Tile& tile,
                            void* out, int64_t out_stride) const {
  const auto [rows, first_column, columns] = tile;
  if (const auto* program = std::get_if<Program>(&pass.work)) {
    std::array<Operand, kMaxInputs> operands;
    std::ranges::transform(pass.operands, operands.begin(), [&](int i) { return values[i]; });
    machine_({program->commands, std::span(operands).first(pass.operands.size()), rows, columns,
              static_cast<float*>(out), out_stride});
    return;
  }

  alignas(kCacheLine) TileMemory spare[2];
  const auto copy = [&](const Operand& from, DType dtype, void* to, int64_t to_stride) {
    copy_.copy({from.data,
                to,
                bytes_of(dtype),
                /*planes=*/{},
                {rows, from.row_stride, to_stride},
                {columns, from.column_stride, 1}});
  };
  const auto operand = [&](size_t index, bool dense) -> Operand {
    if (index >= pass.operands.size()) return {};
    const Operand& value = values[pass.operands[index]];
    if (value.column_stride == 1 && (!dense || rows == 1 || value.row_stride == columns))
      return value;
    copy(value, dtypes_[pass.operands[index]], spare[index], columns);
    return {spare[index], columns, 1};
  };

  if (const auto* table = std::get_if<DenseMap>(&pass.work)) {
    const Operand indices = operand(0, true);
    const bool direct = rows == 1 || out_stride == columns;
    table->run(&indices.data, {direct ? out : spare[1], rows * columns});
    if (!direct) copy({spare[1], columns, 1}, pass.dtype, out, out_stride);
    return;
  }
  const auto& [rescaling, scales, shifts, per_column] = std::get<Rescale>(pass.work);
  const int64_t first = per_column ? first_column : 0;
  rescale_.rescale(rescaling, {rows, columns, operand(0, false), operand(1, false), &scales[first],
                               &shifts[first], per_column, out, out_stride});
}

}  // namespace tenon::cpu
