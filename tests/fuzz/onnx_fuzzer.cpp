// Fuzzes the importer, the passes, the planner and a short run.

#include "fuzz/exercise.h"
#include "fuzz/mutate.h"

namespace {

using tenon::test::Dice;

bool parse(onnx::ModelProto& model, const uint8_t* data, size_t size) {
  return model.ParseFromArray(data, static_cast<int>(size));
}

/// Gives its size, or 0 if it does not fit.
size_t store(const onnx::ModelProto& model, uint8_t* data, size_t most) {
  const size_t size = model.ByteSizeLong();
  return size <= most && model.SerializeToArray(data, static_cast<int>(size)) ? size : 0;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tenon::test::exercise(std::as_bytes(std::span(data, size)));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  Dice dice(seed);
  onnx::ModelProto model;
  if (dice.one_in(16) || !parse(model, data, size)) return LLVMFuzzerMutate(data, size, most);
  mutate(model, dice);
  return store(model, data, most);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size,
                                            uint8_t* data, size_t most, unsigned seed) {
  Dice dice(seed);
  onnx::ModelProto model;
  onnx::ModelProto other;
  // libFuzzer would cross as often as it mutates, and few crosses load.
  if (!dice.one_in(4) || !parse(model, first, first_size) || !parse(other, second, second_size))
    return 0;
  cross(model, other, dice);
  return store(model, data, most);
}
