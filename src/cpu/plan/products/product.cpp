#include "cpu/plan/products/product.h"

namespace tenon::cpu {

double plain_cycles(int64_t depth, int64_t columns, const Machine& machine, DType packed) {
  return static_cast<double>(divide_up(columns, machine.lanes)) *
         dot_cycles(static_cast<double>(depth), packed);
}

Method best_method(const Workload& work, const Machine& machine) {
  Method best{.cycles = plain_cycles(work.runs * work.depth, work.columns, machine)};
  const std::optional<Method> paired = paired_method(work, machine);
  if (paired && machine.pairing == Pairing::always) return *paired;
  for (const std::optional<Method>& method :
       {paired, sparse_method(work, machine), half_method(work, machine)}) {
    if (method && method->cycles < best.cycles) best = *method;
  }
  return best;
}

std::span<const std::byte> Product::weights(const Panel& panel, Interval runs) const {
  return {static_cast<const std::byte*>(pack_->data()) + first_byte_ +
              (panel.start * runs_ + runs.begin * panel.width) * run_bytes_,
          static_cast<size_t>(runs.size() * panel.width * run_bytes_)};
}

PlainProduct::PlainProduct(const WeightMatrix& matrix, const Machine& machine, PackCache& packs)
    : Product(matrix.runs) {
  const DType dtype = matrix.filter.packed;
  const auto element_bytes = static_cast<int64_t>(size_of(dtype));
  dot_ = dtype == DType::f32   ? dot_kernels().floats
         : dtype == DType::i16 ? dot_kernels().shorts
                               : dot_kernels().bytes;
  panels_ = cut_into_panels(matrix.outputs, matrix.filter.groups, dot_kernels());
  run_bytes_ = round_up(matrix.window.channels * element_bytes, 4);
  pack_ =
      packs.find(matrix.filter.weights, matrix.format, matrix.filter.keyed(matrix.parameters), [&] {
        return pack_panels(dtype, panels_, runs_ * run_bytes_ / element_bytes, machine.threads,
                           matrix.fill);
      });
}

void multiply_position(const Product& product, std::span<const Panel> panels, int64_t run,
                       DotCall call, void* out, std::byte* scratch) {
  for (const Panel& panel : panels) {
    const std::span<const std::byte> weights = product.weights(panel, {run, run + 1});
    call.columns = panel.width;
    call.weights = weights.data();
    call.prefetch = {weights.data() + weights.size(), weights.size()};
    call.out = static_cast<std::byte*>(out) + (panel.start - panels.front().start) * sizeof(float);
    product.multiply(call, scratch);
  }
}

std::unique_ptr<Product> make_product(Method::Kind kind, const WeightMatrix& matrix,
                                      const Machine& machine, PackCache& packs) {
  if (kind == Method::Kind::paired) return paired_product(matrix, machine, packs);
  if (kind == Method::Kind::sparse) return sparse_product(matrix, machine, packs);
  if (kind == Method::Kind::half) return half_product(matrix, machine, packs);
  return std::make_unique<PlainProduct>(matrix, machine, packs);
}

}  // namespace tenon::cpu
