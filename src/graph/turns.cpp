#include "graph/turns.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/reference.h"

namespace tenon {
namespace {

void bind_carried(const prim::Loop& loop, std::span<const Tensor> carried, Bindings& bindings) {
  for (int i = 0; i < loop.carried; ++i) {
    const Dims& dims = loop.results[i].shape;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const std::optional<Symbol> symbol = dims[axis].symbol();
      if (symbol && std::ranges::contains(loop.symbols, symbol->id, &Symbol::id)) {
        bindings[symbol->id] = carried[i].shape()[axis];
      }
    }
  }
}

/// What a loop that took no turn has scanned. Sizes that only a turn could tell are 0.
Shape empty_shape(const prim::Loop& loop, const Type& type, Bindings bindings) {
  for (const Symbol& symbol : loop.symbols) bindings[symbol.id] = 0;
  Shape shape{0};
  for (const Dim& dim : std::span(type.shape).subspan(1)) {
    shape.push_back(dim.substitute(bindings).value());
  }
  return shape;
}

Tensor stacked(std::span<const Tensor> parts, Workspace& workspace) {
  const Tensor& first = parts.front();
  Shape shape = first.shape();
  shape.insert(shape.begin(), std::ssize(parts));
  Tensor stack = workspace.allocate(first.dtype(), shape);
  auto* place = static_cast<std::byte*>(stack.data());
  for (const Tensor& part : parts) {
    if (part.shape() != first.shape()) {
      invalid("its turns give the shapes {} and {}, which cannot be stacked", first.shape(),
              part.shape());
    }
    workspace.copy(part, {part.dtype(), part.shape(), place, {}, stack.device()});
    place += part.bytes();
  }
  return stack;
}

}  // namespace

std::vector<Tensor> take_turns(const prim::Loop& loop, std::span<const Tensor> inputs,
                               Bindings& bindings, Workspace& workspace, const Turn& turn) {
  const int64_t most = inputs[0].values<const int64_t>()[0];
  bool goes_on = is_true(inputs[1]);
  std::vector<Tensor> arguments(inputs.begin() + 1, inputs.end());
  const std::span carried = std::span(arguments).subspan(1, loop.carried);
  std::vector<std::vector<Tensor>> scanned(loop.results.size() - loop.carried);
  for (int64_t number = 0; number < most && goes_on; ++number) {
    arguments[0] = Tensor(DType::i64, {});
    arguments[0].values<int64_t>()[0] = number;
    bind_carried(loop, carried, bindings);
    std::vector<Tensor> outputs = turn(arguments);
    auto next = outputs.begin();
    goes_on = is_true(*next++);
    for (Tensor& value : carried) value = std::move(*next++);
    for (std::vector<Tensor>& parts : scanned) parts.push_back(std::move(*next++));
  }

  std::vector<Tensor> results(carried.begin(), carried.end());
  for (const std::vector<Tensor>& parts : scanned) {
    const Type& type = loop.results[results.size()];
    results.push_back(parts.empty()
                          ? workspace.allocate(type.dtype, empty_shape(loop, type, bindings))
                          : stacked(parts, workspace));
  }
  return results;
}

}  // namespace tenon
