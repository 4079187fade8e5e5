// Tensors, types and attributes.

#include <cstring>

#include "fuzz/mutate.h"

namespace tenon::test {
namespace {

using Element = onnx::TensorProto;

constexpr std::array<std::pair<int, size_t>, 13> kTypesAndWidths{{
    {Element::FLOAT, 4},
    {Element::FLOAT16, 2},
    {Element::BFLOAT16, 2},
    {Element::DOUBLE, 8},
    {Element::INT8, 1},
    {Element::UINT8, 1},
    {Element::INT16, 2},
    {Element::UINT16, 2},
    {Element::INT32, 4},
    {Element::UINT32, 4},
    {Element::INT64, 8},
    {Element::UINT64, 8},
    {Element::BOOL, 1},
}};

size_t width_of(const onnx::TensorProto& tensor) {
  const auto found =
      std::ranges::find(kTypesAndWidths, tensor.data_type(), &std::pair<int, size_t>::first);
  return found == kTypesAndWidths.end() ? 1 : found->second;
}

template <class List>
void mutate_integers(List& list, Dice& dice) {
  if (list.empty()) {
    list.Add(dice.integer());
  } else if (dice.one_in(3)) {
    reshuffle(list, dice);
  } else {
    dice.pick(list) = dice.integer();
  }
}

void change_element(onnx::TensorProto& tensor, Dice& dice) {
  std::string& bytes = *tensor.mutable_raw_data();
  const size_t width = width_of(tensor);
  if (bytes.size() < width) return;
  const auto store = [&](auto number) {
    std::memcpy(&bytes[dice.below(bytes.size() / width) * width], &number, width);
  };
  switch (tensor.data_type()) {
    case Element::FLOAT: return store(dice.real());
    case Element::DOUBLE: return store(double{dice.real()});
    default: return store(dice.integer());
  }
}

/// Repeats or cuts the data to suit the shape, unless that is large.
void fit_data(onnx::TensorProto& tensor) {
  constexpr double kMostBytes = 8192;
  auto size = static_cast<double>(width_of(tensor));
  for (const int64_t dim : tensor.dims()) size *= static_cast<double>(dim);
  if (!(size >= 0 && size <= kMostBytes)) return;
  std::string& bytes = *tensor.mutable_raw_data();
  while (!bytes.empty() && static_cast<double>(bytes.size()) < size) bytes += bytes;
  bytes.resize(static_cast<size_t>(size));
}

}  // namespace

void mutate(onnx::TensorProto& tensor, Dice& dice) {
  if (!tensor.int64_data().empty()) return mutate_integers(*tensor.mutable_int64_data(), dice);
  if (dice.one_in(2)) return change_element(tensor, dice);
  if (dice.one_in(4)) {
    tensor.set_data_type(dice.pick(kTypesAndWidths).first);
  } else {
    mutate_integers(*tensor.mutable_dims(), dice);
  }
  fit_data(tensor);
}

void mutate(onnx::ValueInfoProto& input, Dice& dice) {
  auto& type = *input.mutable_type()->mutable_tensor_type();
  auto& dims = *type.mutable_shape()->mutable_dim();
  if (dice.one_in(6)) return type.set_elem_type(dice.pick(kTypesAndWidths).first);
  if (dims.empty()) return dims.Add()->set_dim_value(dice.integer());
  if (dice.one_in(3)) return reshuffle(dims, dice);
  // A negative size is a free one.
  dice.pick(dims).set_dim_value(dice.integer());
}

void mutate(onnx::AttributeProto& attribute, Dice& dice) {
  using Kind = onnx::AttributeProto;
  switch (attribute.type()) {
    case Kind::INT: return attribute.set_i(dice.integer());
    case Kind::FLOAT: return attribute.set_f(dice.real());
    case Kind::INTS: return mutate_integers(*attribute.mutable_ints(), dice);
    case Kind::FLOATS:
      attribute.add_floats(dice.real());
      return reshuffle(*attribute.mutable_floats(), dice);
    case Kind::STRINGS: return reshuffle(*attribute.mutable_strings(), dice);
    case Kind::TENSOR: return mutate(*attribute.mutable_t(), dice);
    case Kind::GRAPH: return mutate(*attribute.mutable_g(), dice);
    default: break;
  }
  std::string& text = *attribute.mutable_s();
  if (!text.empty())
    text.replace(dice.below(text.size()), dice.below(2), dice.below(3), dice.pick(text));
}

}  // namespace tenon::test
