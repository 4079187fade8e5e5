#pragma once

#include <NvInferRuntime.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::tensorrt {

/// The one logger, since TensorRT keeps the first that a process gives it. Plugins write to it too.
nvinfer1::ILogger& logger();

/// The warnings and errors that are logged, by any thread, after it is made.
class Transcript {
 public:
  Transcript();

  /// "TensorRT could not `action`", and then a line for each message.
  std::string failure(std::string_view action) const;

 private:
  uint64_t start_;
};

}  // namespace tenon::tensorrt
