#include "onnxruntime/api.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace tenon::hosts::onnxruntime {
namespace {

std::atomic<const OrtApi*> connected;

/// By `DType`.
constexpr std::array kElementTypes{
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8,     ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16,    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32,    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL};
static_assert(kElementTypes.size() == TENON_BOOL + 1);

Tensor take_tensor(OrtValue* value) {
  const std::shared_ptr<OrtValue> owner(value, api().ReleaseValue);
  const Tensor view = to_tensor(value);
  return {view.dtype(), view.shape(), view.data(), owner};
}

template <class List, class Get>
std::optional<List> get_list(Get get, const OrtKernelInfo* node, const char* name) {
  size_t size = 0;
  if (!succeeded(get(node, name, nullptr, &size))) return {};
  List list(size, 0);
  check(get(node, name, list.data(), &size));
  return list;
}

template <class List>
List read(const OrtOpAttr* attribute, OrtOpAttrType type) {
  size_t bytes = 0;
  succeeded(
      api().ReadOpAttr(attribute, type, nullptr, 0, &bytes));  // It fails, and gives the size.
  List list(bytes / sizeof(typename List::value_type), 0);
  if (bytes > 0) check(api().ReadOpAttr(attribute, type, list.data(), bytes, &bytes));
  return list;
}

}  // namespace

bool connect(const OrtApiBase& base) {
  const OrtApi* found = base.GetApi(kApiVersion);
  if (found != nullptr) connected = found;
  return found != nullptr;
}

const OrtApi& api() {
  return *connected;
}

void check(OrtStatus* status) {
  const Owned<OrtStatus> owned(status, api().ReleaseStatus);
  if (owned) throw Error(api().GetErrorMessage(status));
}

bool succeeded(OrtStatus* status) {
  return Owned<OrtStatus>(status, api().ReleaseStatus) == nullptr;
}

OrtStatus* guard(const std::string& context, const std::function<void()>& work) noexcept {
  const auto report = [&](OrtErrorCode code, const std::exception& error) {
    return api().CreateStatus(code, (context + ": " + error.what()).c_str());
  };
  try {
    work();
    return nullptr;
  } catch (const InvalidError& error) {
    return report(ORT_INVALID_ARGUMENT, error);
  } catch (const UnsupportedError& error) {
    return report(ORT_NOT_IMPLEMENTED, error);
  } catch (const std::exception& error) {
    return report(ORT_FAIL, error);
  }
}

ONNXTensorElementDataType to_element_type(DType dtype) {
  return kElementTypes[static_cast<size_t>(dtype)];
}

Input to_input(const OrtTensorTypeAndShapeInfo* type) {
  if (type == nullptr) throw UnsupportedError("each of its inputs must be there, and be a tensor");
  const auto element = ask<ONNXTensorElementDataType>(api().GetTensorElementType, type);
  const auto* found = std::ranges::find(kElementTypes, element);
  if (found == kElementTypes.end()) {
    throw UnsupportedError("Tenon lacks ONNX's element type " + std::to_string(element));
  }
  Input input{static_cast<DType>(found - kElementTypes.begin()),
              Shape(ask<size_t>(api().GetDimensionsCount, type))};
  check(api().GetDimensions(type, input.shape.data(), input.shape.size()));
  return input;
}

Tensor to_tensor(const OrtValue* value) {
  const Owned<OrtTensorTypeAndShapeInfo> type(
      ask<OrtTensorTypeAndShapeInfo*>(api().GetTensorTypeAndShape, value),
      api().ReleaseTensorTypeAndShapeInfo);
  Input input = to_input(type.get());
  return {input.dtype, std::move(input.shape),
          const_cast<void*>(ask<const void*>(api().GetTensorData, value))};
}

std::optional<Attribute> find_attribute(const OrtKernelInfo* node, const char* name, int32_t kind) {
  if (int64_t value = 0; succeeded(api().KernelInfoGetAttribute_int64(node, name, &value))) {
    return value;
  }
  if (float value = 0; succeeded(api().KernelInfoGetAttribute_float(node, name, &value))) {
    return value;
  }
  if (auto text = get_list<std::string>(api().KernelInfoGetAttribute_string, node, name)) {
    text->pop_back();
    return *text;
  }
  auto* allocator = ask<OrtAllocator*>(api().GetAllocatorWithDefaultOptions);
  if (OrtValue* value = nullptr;
      succeeded(api().KernelInfoGetAttribute_tensor(node, name, allocator, &value))) {
    return take_tensor(value);
  }
  // A list of one kind also reads as an empty list of the other.
  auto integers =
      get_list<std::vector<int64_t>>(api().KernelInfoGetAttributeArray_int64, node, name);
  auto reals = get_list<std::vector<float>>(api().KernelInfoGetAttributeArray_float, node, name);
  if (integers && !integers->empty()) return *integers;
  if (reals && (!reals->empty() || !integers || kind == TENON_ATTRIBUTE_REALS)) return *reals;
  return integers;
}

std::optional<Attribute> find_attribute(const OrtShapeInferContext* node, const char* name) {
  const OrtOpAttr* attribute = nullptr;
  if (!succeeded(api().ShapeInferContext_GetAttribute(node, name, &attribute))) return {};
  switch (const auto type = ask<OrtOpAttrType>(api().OpAttr_GetType, attribute)) {
    case ORT_OP_ATTR_INT: return read<std::vector<int64_t>>(attribute, type).at(0);
    case ORT_OP_ATTR_FLOAT: return read<std::vector<float>>(attribute, type).at(0);
    case ORT_OP_ATTR_STRING: return read<std::string>(attribute, type);
    case ORT_OP_ATTR_INTS: return read<std::vector<int64_t>>(attribute, type);
    case ORT_OP_ATTR_FLOATS: return read<std::vector<float>>(attribute, type);
    case ORT_OP_ATTR_TENSOR:
      return take_tensor(ask<OrtValue*>(api().OpAttr_GetTensorAttributeAsOrtValue, attribute));
    default:
      throw UnsupportedError("the attribute '" + std::string(name) +
                             "' must be a number, a list of numbers, a string or a tensor");
  }
}

}  // namespace tenon::hosts::onnxruntime
