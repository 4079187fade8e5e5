#pragma once

#include <NvInferRuntime.h>

#include <functional>
#include <string>

namespace tenon::hosts::tensorrt {

void log(nvinfer1::ILogger::Severity severity, const std::string& message) noexcept;

/// The body of a function that TensorRT calls. Gives 0, or logs the exception and gives 1.
int32_t report(const std::string& title, const std::function<void()>& work) noexcept;

}  // namespace tenon::hosts::tensorrt
