#include "cpu/plan/stages/winograd_costs.h"

namespace tenon::cpu {

WinogradCosts::WinogradCosts(const Layer& layer, WinogradForm form, const Machine& machine) {
  const int lanes = machine.lanes;
  const int tile = form.tile;
  const auto tiles = static_cast<double>(divide_up(layer.output.height, tile) *
                                         divide_up(layer.output.width, tile));
  const double positions = form.size() * form.size();
  const auto depth = static_cast<double>(layer.input.channels);
  const auto in_vectors = static_cast<double>(divide_up(layer.input.channels, lanes));
  const auto out_vectors = static_cast<double>(divide_up(layer.output.channels, lanes));
  const double transform = 2 + tile / 4.0;
  constexpr int64_t kLikelyBlock = 24;
  method = best_method({std::min(static_cast<int64_t>(tiles), kLikelyBlock), 1,
                        layer.input.channels, layer.output.channels},
                       machine);
  flops = 2 * tiles * positions * depth * static_cast<double>(layer.output.channels);
  input_cycles = tiles * positions * (in_vectors * transform + method.preparation_cycles);
  cycles = tiles * positions *
           ((in_vectors + out_vectors) * transform + kScatteredProducts * method.cycles);
  weight_bytes = form.filters() * form.filters() * depth * out_vectors * lanes * sizeof(float);
}

std::optional<WinogradForm> winograd_form(const Layer& layer, const Filter& filter,
                                          const Machine& machine, int64_t batch) {
  const auto fits = [&](const Sliding& sliding) {
    return sliding.size == 3 && sliding.stride == layer.vertical.stride && sliding.dilation == 1;
  };
  if (!fits(layer.vertical) || !fits(layer.horizontal) || filter.groups != 1 ||
      filter.weights.dtype() != DType::f32 || layer.input.channels < 8) {
    return std::nullopt;
  }
  const auto images = static_cast<double>(batch);
  const auto depth = static_cast<double>(9 * layer.input.channels);
  const auto vectors = static_cast<double>(divide_up(layer.output.channels, machine.lanes));
  double least = images * static_cast<double>(layer.output.height * layer.output.width) *
                     direct_method(layer, filter, machine).cycles +
                 depth * vectors * machine.lanes * sizeof(float) * kCyclesPerColdWeightByte;
  std::optional<WinogradForm> best;
  for (const WinogradForm form : kWinogradForms) {
    if (form.stride != layer.vertical.stride) continue;
    const WinogradCosts costs(layer, form, machine);
    const double cycles = images * costs.cycles + costs.weight_bytes * kCyclesPerColdWeightByte;
    // A larger tile has to be worth its memory and its rounding error.
    if (cycles < 0.95 * least) {
      least = cycles;
      best = form;
    }
  }
  return best;
}

}  // namespace tenon::cpu
