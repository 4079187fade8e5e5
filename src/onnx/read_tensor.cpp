#include <algorithm>
#include <bit>
#include <cstring>

#include "base/shape.h"
#include "onnx/outline.h"
#include "onnx/reader.h"
#include "ops/element_types.h"

namespace tenon::importer {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores elements little-endian");

/// ONNX keeps a narrow element in the low bytes of a wider one.
template <class Field>
Tensor from_field(DType dtype, Shape shape, const Field& field) {
  if (field.size() != element_count(shape)) {
    invalid("it has {} elements, but the shape {} needs {}", field.size(), shape,
            element_count(shape));
  }
  Tensor tensor(dtype, std::move(shape));
  const size_t width = size_of(dtype);
  auto* destination = static_cast<std::byte*>(tensor.data());
  for (const auto& element : field) {
    std::memcpy(destination, &element, width);
    destination += width;
  }
  return tensor;
}

Tensor read_elements(const onnx::TensorProto& proto, Storage* storage) {
  const DType dtype = ops::dtype_from_code(proto.data_type());
  Shape shape(proto.dims().begin(), proto.dims().end());

  Storage::Entries entries;
  for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
  if (proto.data_location() == onnx::TensorProto::EXTERNAL || entries.contains(kEmbeddedKey)) {
    if (storage == nullptr) invalid("it cannot have external data");
    return storage->read(dtype, std::move(shape), entries);
  }
  if (proto.has_raw_data()) {
    check_tensor_bytes(dtype, shape, proto.raw_data().size());
    Tensor tensor(dtype, std::move(shape));
    std::ranges::copy(proto.raw_data(), static_cast<char*>(tensor.data()));
    return tensor;
  }
  switch (dtype) {
    case DType::f32: return from_field(dtype, std::move(shape), proto.float_data());
    case DType::f64: return from_field(dtype, std::move(shape), proto.double_data());
    case DType::i64: return from_field(dtype, std::move(shape), proto.int64_data());
    case DType::u32:
    case DType::u64: return from_field(dtype, std::move(shape), proto.uint64_data());
    default: return from_field(dtype, std::move(shape), proto.int32_data());
  }
}

}  // namespace

Tensor read_tensor(const onnx::TensorProto& proto, Storage* storage) {
  Tensor tensor = read_elements(proto, storage);
  if (tensor.dtype() == DType::boolean) {
    // A `bool` that is neither 0 nor 1 is undefined behaviour.
    for (uint8_t& byte : std::span(static_cast<uint8_t*>(tensor.data()), tensor.bytes())) {
      byte = std::min<uint8_t>(byte, 1);
    }
  }
  return tensor;
}

}  // namespace tenon::importer
