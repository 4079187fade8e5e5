#include "tensorrt/fields.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "tensorrt/types.h"

namespace tenon::hosts::tensorrt {
namespace {

using nvinfer1::PluginFieldType;

/// The inputs and the state, in the plan of a plugin whose attributes are fields.
constexpr const char* kSaved = "tenon_saved";

DType element_type(const nvinfer1::PluginField& field) {
  switch (field.type) {
    case PluginFieldType::kFLOAT16: return DType::f16;
    case PluginFieldType::kBF16: return DType::bf16;
    case PluginFieldType::kFLOAT32: return DType::f32;
    case PluginFieldType::kFLOAT64: return DType::f64;
    case PluginFieldType::kINT8: return DType::i8;
    case PluginFieldType::kINT16: return DType::i16;
    case PluginFieldType::kINT32: return DType::i32;
    case PluginFieldType::kINT64: return DType::i64;
    case PluginFieldType::kCHAR:
    case PluginFieldType::kUNKNOWN: return DType::u8;
    default:
      throw UnsupportedError("the field '" + std::string(field.name) +
                             "' must hold numbers or text");
  }
}

Tensor copy_of(DType dtype, const void* data, int64_t count) {
  Tensor copy(dtype, {count});
  if (count > 0) std::memcpy(copy.data(), data, copy.bytes());
  return copy;
}

template <class T>
std::vector<T> to_vector(const Tensor& values) {
  const Tensor typed = converted(values, dtype_of<T>());
  return {typed.values<T>().begin(), typed.values<T>().end()};
}

/// A field does not say whether its one number is a list.
template <class T>
Attribute to_numbers(const Tensor& values, int32_t kind) {
  std::vector<T> numbers = to_vector<T>(values);
  const bool is_list = kind == TENON_ATTRIBUTE_INTEGERS || kind == TENON_ATTRIBUTE_REALS;
  if (is_list || numbers.size() != 1) return numbers;
  return numbers[0];
}

}  // namespace

Fields::Fields(const nvinfer1::PluginFieldCollection* given, std::vector<std::string> advertised)
    : advertised_(std::move(advertised)) {
  if (given == nullptr) return;
  for (const nvinfer1::PluginField& field : std::span(given->fields, given->nbFields)) {
    if (field.name == nullptr || (field.data == nullptr && field.length != 0)) {
      throw InvalidError("a field has no name, or no data");
    }
    fields_[field.name] = {field.type, copy_of(element_type(field), field.data, field.length)};
  }
}

Site Fields::to_site(const Operator& exposed) const {
  Site site{.exposed = exposed, .on_gpu = true};
  const Tensor* whole = find(NodeDescription::kAttribute);
  if (const Tensor* bytes = whole != nullptr ? whole : find(kSaved)) {
    site.description =
        read_node_description({static_cast<const std::byte*>(bytes->data()), bytes->bytes()});
  } else {
    site.description.inputs = stated_inputs();
  }
  if (whole == nullptr) site.lookup = std::bind_front(&Fields::attribute, *this);
  return site;
}

Fields Fields::saved(const NodeDescription& description) const {
  const std::vector<std::byte> bytes = to_bytes(description);
  if (!std::in_range<int32_t>(bytes.size())) throw UnsupportedError("its weights exceed 2 GiB");
  Fields result = *this;
  const bool whole = find(NodeDescription::kAttribute) != nullptr;
  result.fields_[whole ? NodeDescription::kAttribute : kSaved] = {
      PluginFieldType::kUNKNOWN, copy_of(DType::u8, bytes.data(), std::ssize(bytes))};
  return result;
}

std::vector<nvinfer1::PluginField> Fields::list() const {
  std::vector<nvinfer1::PluginField> list;
  list.reserve(fields_.size());
  for (const auto& [name, field] : fields_) {
    list.emplace_back(name.c_str(), field.values.data(), field.type, field.values.size());
  }
  return list;
}

const Tensor* Fields::find(const std::string& name) const {
  const auto found = fields_.find(name);
  return found != fields_.end() ? &found->second.values : nullptr;
}

std::vector<Input> Fields::stated_inputs() const {
  std::vector<Input> inputs;
  if (find(kRanks) == nullptr) return inputs;
  for (const int32_t rank : to_vector<int32_t>(*find(kRanks))) {
    if (rank < 0 || rank > TENON_MAX_RANK) throw InvalidError("a rank must be from 0 to 8");
    inputs.push_back({DType::f32, Shape(rank, NodeDescription::kUnknown)});
  }
  if (find(kTypes) == nullptr) return inputs;
  const std::vector<int32_t> types = to_vector<int32_t>(*find(kTypes));
  if (types.size() != inputs.size()) throw InvalidError("it needs as many types as ranks");
  for (size_t index = 0; index < types.size(); ++index) {
    inputs[index].dtype = to_dtype(static_cast<nvinfer1::DataType>(types[index]));
  }
  return inputs;
}

std::optional<Attribute> Fields::attribute(const std::string& name, int32_t kind) const {
  const auto found = fields_.find(name);
  if (found == fields_.end()) {
    if (std::ranges::count(advertised_, name) > 0) return {};
    // The ONNX parser may have dropped it, and a default in its place would be a wrong result.
    throw InvalidError("it reads the attribute '" + name +
                       "', which TensorRT does not pass on. Make the model with 'tenon export "
                       "--host tensorrt', or list the name after ATTRIBUTES in tenon_add_plugin");
  }
  const auto& [type, values] = found->second;
  if (type == PluginFieldType::kCHAR) {
    const auto* letters = static_cast<const char*>(values.data());
    return std::string(letters, std::find(letters, letters + values.size(), '\0'));
  }
  if (kind == TENON_ATTRIBUTE_TENSOR) return values;
  return is_float(values.dtype()) ? to_numbers<float>(values, kind)
                                  : to_numbers<int64_t>(values, kind);
}

}  // namespace tenon::hosts::tensorrt
