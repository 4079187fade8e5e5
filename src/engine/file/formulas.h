#pragma once

#include <map>

#include "base/dim.h"
#include "schema_generated.h"

// Dimensions in an engine file: a list of formulas, each made of earlier ones. It says nothing of
// the normal form in which `Dim` keeps them, which may change from release to release.

namespace tenon::file {

class FormulaWriter {
 public:
  /// The position of the formula for `dim`.
  uint32_t add(const Dim& dim);

  /// Finishes the buffer with the `Model` of `graph` and all that was added.
  void finish(flatbuffers::FlatBufferBuilder& builder,
              flatbuffers::Offset<schema::Graph> graph) const;

 private:
  struct Formula {
    schema::FormulaKind kind = schema::FormulaKind::constant;
    /// For a symbol, its id.
    int64_t value = 0;
    std::vector<uint32_t> operands;

    auto operator<=>(const Formula&) const = default;
  };

  uint32_t add(const Formula& formula);

  std::vector<Formula> formulas_;
  std::map<Formula, uint32_t> positions_;
  /// Names by id.
  std::map<int64_t, std::string> symbols_;
};

/// Each of the model's formulas, over fresh symbols.
Dims read_formulas(const schema::Model& model);

}  // namespace tenon::file
