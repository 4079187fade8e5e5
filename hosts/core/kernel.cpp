#include "core/kernel.h"

#include <algorithm>

#include "base/memory.h"
#include "core/gpu.h"
#include "core/windows.h"
#include "graph/reference/arrays.h"
#include "plugin/instance.h"

namespace tenon::hosts {
namespace {

using plugin::Layout;

Shape permuted(const Shape& shape, const std::vector<int>& order) {
  Shape result(order.size());
  std::ranges::transform(order, result.begin(), [&](int axis) { return shape[axis]; });
  return result;
}

/// Transposes each item of a batch, as a matrix of `rows`.
void transpose_items(const Tensor& source, int64_t rows, void* destination,
                     const Task::Parallel& parallel) {
  if (source.size() == 0) return;
  const int64_t item = source.size() / source.shape()[0];
  const int64_t columns = item / rows;
  const auto width = static_cast<int64_t>(size_of(source.dtype()));
  // A band of columns is read in tiles that stay in L1.
  constexpr int64_t kTile = 64;
  const int64_t bands = (columns + kTile - 1) / kTile;
  const auto move_band = [&](int64_t band) {
    const int64_t start = band / bands * item;
    const int64_t left = band % bands * kTile;
    for (int64_t top = 0; top < rows; top += kTile) {
      const Shape tile{std::min(kTile, columns - left), std::min(kTile, rows - top)};
      reference::StridedReader reader(source, tile, {1, columns}, start + top * columns + left);
      for (int64_t column = left; column < left + tile[0]; ++column) {
        reader.read(static_cast<std::byte*>(destination) + (start + column * rows + top) * width,
                    tile[1]);
      }
    }
  };
  for_windows(source.shape()[0] * bands, source.size(), parallel, [&](int64_t begin, int64_t end) {
    for (int64_t band = begin; band < end; ++band) move_band(band);
  });
}

class KernelTask final : public Task {
 public:
  explicit KernelTask(std::shared_ptr<const plugin::Launch> launch) : launch_(std::move(launch)) {}

  void run(std::span<const Tensor> inputs, const Allocate& allocate,
           const Parallel& parallel) const override {
    const plugin::Signature& signature = launch_->signature();
    std::vector<Tensor> sources(inputs.begin(), inputs.end());
    for (size_t index = 0; index < sources.size(); ++index) {
      if (signature.input_layouts[index] != Layout::channels_last) continue;
      const Shape& shape = inputs[index].shape();
      sources[index] = Tensor(inputs[index].dtype(), shape);
      transpose_items(inputs[index], shape[1], sources[index].data(), parallel);
    }

    std::vector<Tensor> results(signature.results.size());
    compute(sources, parallel, [&](int output, const Shape& stored) {
      const DType dtype = signature.results[output].dtype;
      results[output] = signature.output_layouts[output] == Layout::channels_last
                            ? Tensor(dtype, stored)
                            : Tensor(dtype, stored, allocate(output, dtype, stored));
      return results[output].data();
    });

    for (int output = 0; output < std::ssize(results); ++output) {
      if (signature.output_layouts[output] != Layout::channels_last) continue;
      const Tensor& stored = results[output];
      const Shape shape =
          permuted(stored.shape(), plugin::operator_order(Layout::channels_last, stored.rank()));
      transpose_items(stored, reference::count_from(shape, 2),
                      allocate(output, stored.dtype(), shape), parallel);
    }
  }

 private:
  /// In the layouts that the kernel asked for.
  void compute(std::span<const Tensor> inputs, const Parallel& parallel,
               const plugin::Launch::Allocate& allocate) const {
    int64_t elements = 0;
    std::vector<void*> sources;
    for (const Tensor& input : inputs) {
      sources.push_back(input.data());
      elements += input.size();
    }
    std::vector<void*> destinations(launch_->signature().results.size());
    for (int output = 0; output < std::ssize(destinations); ++output) {
      if (const std::optional<Shape> shape = launch_->output_shape(output)) {
        destinations[output] = allocate(output, *shape);
        elements += reference::count_from(*shape, 0);
      }
    }
    const bool whole = !launch_->signature().symbols.empty();
    for_windows(launch_->units, whole ? 0 : elements, parallel, [&](int64_t begin, int64_t end) {
      const std::shared_ptr<std::byte> scratch = tenon::allocate(launch_->scratch_bytes);
      launch_->run({.inputs = sources,
                    .outputs = destinations,
                    .begin = begin,
                    .end = end,
                    .scratch = scratch.get(),
                    .allocate = allocate});
    });
  }

  std::shared_ptr<const plugin::Launch> launch_;
};

class KernelNode final : public Node {
 public:
  explicit KernelNode(const Site& site) : kernel_(site) {}

  std::shared_ptr<const Task> prepare(std::span<const Shape> shapes) const override {
    return std::make_shared<const KernelTask>(kernel_.configure(shapes));
  }
  State save() const override { return kernel_.save(); }

 private:
  Kernel kernel_;
};

}  // namespace

Kernel::Kernel(const Site& site) : operands_(site.description.inputs) {
  const auto instance = std::make_shared<const plugin::Instance>(
      with_lookup(site), site.description.attributes, operands_.list(), site.description.state,
      gpu::device_for(site));
  const plugin::Signature& signature = instance->signature();
  custom_ = {.input_layouts = signature.input_layouts,
             .output_layouts = signature.output_layouts,
             .symbols = signature.symbols,
             .kernel = instance};
  std::ranges::transform(signature.results, signature.output_layouts,
                         std::back_inserter(custom_.results), plugin::to_stored);
}

std::shared_ptr<const plugin::Launch> Kernel::configure(std::span<const Shape> shapes) const {
  const Operands sized = operands_.with_shapes(shapes);
  std::vector<Type> stored(shapes.size());
  std::vector<const Type*> types(shapes.size());
  for (size_t index = 0; index < shapes.size(); ++index) {
    stored[index] = plugin::to_stored(*sized.list()[index].type, custom_.input_layouts[index]);
    types[index] = &stored[index];
  }
  return std::static_pointer_cast<const plugin::Launch>(custom_.kernel->configure(custom_, types));
}

std::unique_ptr<const Node> make_kernel_node(const Site& site) {
  return std::make_unique<const KernelNode>(site);
}

}  // namespace tenon::hosts
