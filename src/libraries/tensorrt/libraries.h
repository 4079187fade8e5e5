#pragma once

#include <NvInfer.h>
#include <NvOnnxParser.h>

#include <memory>
#include <string>

// TensorRT's libraries are opened on first use and never closed. Each function throws
// `UnsupportedError` if the one that it needs is missing or too old. Only parsing needs the
// parser's.

namespace tenon::tensorrt {

/// Such as "TensorRT 10.16.1".
std::string installed_version();

std::unique_ptr<nvinfer1::IBuilder> make_builder();
std::unique_ptr<nvinfer1::IRuntime> make_runtime();
std::unique_ptr<nvonnxparser::IParser> make_parser(nvinfer1::INetworkDefinition& network);

}  // namespace tenon::tensorrt
