#pragma once

#include <map>
#include <set>
#include <string>

#include "base/dim/terms.h"
#include "graph/graph.h"
#include "ops/model.h"

/// Turns primitives back into ONNX's operators.
namespace tenon::exporter {

/// Of a tensor in the ONNX model. Empty for an input that is left out.
using Name = std::string;
using Names = std::vector<Name>;
using Attributes = ops::Attributes::Entries;
using ops::Integers;

/// What a model's graph and its branches share.
class Document {
 public:
  Document(const Graph& graph, bool for_tensorrt);

  /// One that no tensor, node or port has yet.
  Name fresh_name(std::string_view stem);
  /// Raises the model's version of a domain to at least this.
  void require(const std::string& domain, int64_t version);

  bool for_tensorrt() const { return for_tensorrt_; }
  const ops::Opsets& opsets() const { return opsets_; }

  /// The types that a reader could not infer: the results of custom nodes.
  std::map<Name, Type> declared;

 private:
  bool for_tensorrt_;
  ops::Opsets opsets_;
  std::set<Name> ports_;
  int64_t count_ = 0;
};

/// Appends nodes and constants to one graph or branch.
class Emitter {
 public:
  explicit Emitter(Document& document) : document_(document) {}
  /// An empty branch that knows the sizes that this one does.
  Emitter branch() const;

  Document& document() const { return document_; }
  /// The nodes from now on are named after this.
  void set_stem(std::string stem) { stem_ = std::move(stem); }

  Name emit(std::string_view op, Names inputs, Attributes attributes = {});
  Names emit_all(ops::OperatorName op, Names inputs, Attributes attributes, size_t outputs);

  Name constant(Tensor tensor);
  Name scalar(DType dtype, double value);
  Name integers(const Integers& values);
  Name cast(const Name& x, DType from, DType to);
  Name transpose(const Name& x, const std::vector<int>& order);
  Name reshape(const Name& x, const Dims& shape);
  /// With a constant. Negative pads crop.
  Name pad(const Name& x, const Dims& before, const Dims& after, const Name& fill);

  /// From now on these dimensions can be read from this tensor.
  void note_shape(const Name& x, const Dims& shape);
  /// `value` is int64 [1].
  void bind(const Symbol& symbol, Name value) { sizes_[Dim(symbol)] = {std::move(value)}; }
  /// int64 [dims.size()]
  Name sizes(const Dims& dims);

  /// Gives each of `values` its name in `outputs`, and leaves out what none of them needs.
  ops::Body finish(const Names& values, Names outputs) &&;

 private:
  /// An int64 [1] that holds a dimension, or, until that is needed, a tensor that has it.
  struct Size {
    Name tensor;
    std::optional<int> axis;
  };
  struct DimOrder {
    bool operator()(const Dim& a, const Dim& b) const { return algebra::compare(a, b) < 0; }
  };

  Name size(const Dim& dim);
  Name compute(const Dim& dim);
  Name compute(const algebra::Atom& atom);

  Document& document_;
  std::string stem_;
  ops::Body body_;
  std::map<Dim, Size, DimOrder> sizes_;
};

}  // namespace tenon::exporter
