#include "graph/builder/elements.h"

#include <algorithm>
#include <numeric>

#include "base/shape.h"
#include "graph/reference/arrays.h"
#include "graph/reference/primitives.h"

namespace tenon::building {
namespace {

// The longest list of sizes is one of pads, with two for each axis.
constexpr int64_t kMostFollowed = 64;

/// A tensor that holds first, first + 1, and so on. Running a primitive on such positions shows
/// where each element of its output comes from.
Tensor positions_for(const Type& type, int64_t first = 0) {
  Tensor positions(DType::i64, to_shape(type.shape));
  const std::span<int64_t> values = positions.values<int64_t>();
  std::iota(values.begin(), values.end(), first);
  return positions;
}

Elements pick(const Elements& elements, const Tensor& positions) {
  Elements picked;
  for (const int64_t position : positions.values<int64_t>()) picked.push_back(elements[position]);
  return picked;
}

class Follower {
 public:
  Follower(const Graph& graph, std::span<const ValueId> inputs, std::span<const Elements> known,
           const Type& type)
      : graph_(graph), inputs_(inputs), known_(known), type_(type) {}

  Elements operator()(const auto& /*primitive*/) const { return unknown(); }
  Elements operator()(const prim::Reshape& /*reshape*/) const { return known_[0]; }
  Elements operator()(const prim::Assume& /*assume*/) const { return known_[0]; }
  Elements operator()(const prim::Transpose& transpose) const { return moved(transpose); }
  Elements operator()(const prim::Slice& slice) const { return moved(slice); }
  Elements operator()(const prim::Broadcast& broadcast) const { return moved(broadcast); }
  Elements operator()(const prim::Concat& concat) const { return moved(concat); }
  Elements operator()(const prim::Pad& pad) const { return moved(pad); }
  Elements operator()(const prim::Gather& gather) const { return moved(gather, 1); }
  Elements operator()(const prim::Scatter& scatter) const {
    return scatter.combine == prim::Scatter::Combine::replace ? moved(scatter, 1) : unknown();
  }

  Elements operator()(const prim::Map& map) const {
    std::vector<Elements> operands;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Tensor positions = positions_for(graph_.type(inputs_[i]));
      operands.push_back(
          pick(known_[i], reference::compute(prim::Broadcast{type_.shape}, {positions})));
    }
    Elements result = unknown();
    Elements arguments(operands.size());
    for (size_t element = 0; element < result.size(); ++element) {
      for (size_t i = 0; i < operands.size(); ++i) arguments[i] = operands[i][element];
      result[element] = follow(graph_, map.expr, arguments);
    }
    return result;
  }

  Elements operator()(const prim::Reduce& reduce) const {
    const bool is_sum = reduce.kind == prim::Reduce::Kind::sum;
    const std::optional<Dims> dims = all_of(known_[0]);
    if (!dims || size_of(type_.dtype) < 4 ||
        (!is_sum && reduce.kind != prim::Reduce::Kind::product)) {
      return unknown();
    }
    const Tensor positions = positions_for(graph_.type(inputs_[0]));
    const reference::Rows rows(positions.shape(), reduce.axes);
    const Tensor matrix = rows.gather(positions, DType::i64);
    const int64_t* position = matrix.values<int64_t>().data();
    Elements result;
    for (int64_t row = 0; row < rows.count(); ++row) {
      Dim total = is_sum ? 0 : 1;
      for (int64_t i = 0; i < rows.length(); ++i) {
        const Dim& dim = (*dims)[*position++];
        total = is_sum ? total + dim : total * dim;
      }
      result.emplace_back(total);
    }
    return result;
  }

 private:
  Elements unknown() const { return Elements(product(type_.shape).value()); }

  /// For a primitive that only moves elements. Input `indices`, if any, has to be a constant.
  Elements moved(const Primitive& primitive, std::optional<size_t> indices = {}) const {
    if (!symbols_used(primitive).empty()) return unknown();
    Elements pool;
    std::vector<Tensor> arguments;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (i == indices) {
        const Tensor* constant = graph_.constant(inputs_[i]);
        if (constant == nullptr) return unknown();
        arguments.push_back(*constant);
      } else {
        arguments.push_back(positions_for(graph_.type(inputs_[i]), std::ssize(pool)));
        pool.insert(pool.end(), known_[i].begin(), known_[i].end());
      }
    }
    return pick(pool, reference::compute(primitive, arguments));
  }

  const Graph& graph_;
  std::span<const ValueId> inputs_;
  std::span<const Elements> known_;
  const Type& type_;
};

}  // namespace

bool is_followed(const Type& type) {
  // A uint64 may not fit in a `Dim`.
  return !is_float(type.dtype) && type.dtype != DType::u64 && !type.quantization &&
         is_constant(type.shape) && product(type.shape).value() <= kMostFollowed;
}

Elements elements_of(const Tensor& tensor) {
  const Tensor wide = reference::cast(tensor, DType::i64);
  const std::span<int64_t> values = wide.values<int64_t>();
  return {values.begin(), values.end()};
}

std::optional<Dims> all_of(const Elements& elements) {
  Dims dims;
  for (const std::optional<Dim>& element : elements) {
    if (!element) return std::nullopt;
    dims.push_back(*element);
  }
  return dims;
}

Elements follow(const Graph& graph, const Primitive& primitive, std::span<const ValueId> inputs,
                std::span<const Elements> known, const Type& type) {
  return std::visit(Follower(graph, inputs, known, type), primitive);
}

}  // namespace tenon::building
