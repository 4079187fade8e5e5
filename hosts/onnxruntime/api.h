#pragma once

#include <onnxruntime_c_api.h>

#include <memory>

#include "core/node.h"

/// ONNX Runtime's C interface, with Tenon's types and exceptions.
namespace tenon::hosts::onnxruntime {

/// The oldest with all that the bridge uses: that of ONNX Runtime 1.23.
inline constexpr uint32_t kApiVersion = 23;
static_assert(ORT_API_VERSION >= kApiVersion, "the bridge needs the headers of ONNX Runtime 1.23");

/// Must come before all else. False if the runtime is too old.
bool connect(const OrtApiBase& base);
const OrtApi& api();

/// Takes over a status, and throws if it is a failure.
void check(OrtStatus* status);
/// Takes over a status whose message is of no use.
bool succeeded(OrtStatus* status);

/// The body of a function that ONNX Runtime calls.
OrtStatus* guard(const std::string& context, const std::function<void()>& work) noexcept;

/// Calls a function whose last parameter takes its result.
template <class Result, class Function, class... Arguments>
Result ask(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

ONNXTensorElementDataType to_element_type(DType dtype);
/// Without a constant.
Input to_input(const OrtTensorTypeAndShapeInfo* type);
/// It shares the value's elements.
Tensor to_tensor(const OrtValue* value);

/// ONNX Runtime gives attributes only by name.
std::optional<Attribute> find_attribute(const OrtKernelInfo* node, const char* name, int32_t kind);
std::optional<Attribute> find_attribute(const OrtShapeInferContext* node, const char* name);

}  // namespace tenon::hosts::onnxruntime
