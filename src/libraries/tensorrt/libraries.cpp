#include "libraries/tensorrt/libraries.h"

#include <dlfcn.h>

#include <cstdlib>

#include "base/fail.h"
#include "libraries/tensorrt/logger.h"

namespace tenon::tensorrt {
namespace {

#ifdef TRT_MAJOR_RTX
constexpr std::string_view kProduct = "TensorRT-RTX";
constexpr std::string_view kCoreLibrary = "tensorrt_rtx";
constexpr std::string_view kParserLibrary = "tensorrt_onnxparser_rtx";
#else
constexpr std::string_view kProduct = "TensorRT";
constexpr std::string_view kCoreLibrary = "nvinfer";
constexpr std::string_view kParserLibrary = "nvonnxparser";
#endif

void* open_library(std::string_view name) {
  const std::string file = fmt::format("lib{}.so.{}", name, NV_TENSORRT_MAJOR);
  void* library = nullptr;
  if (const char* root = std::getenv("TENSORRT_ROOT")) {
    library = ::dlopen(fmt::format("{}/lib/{}", root, file).c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  if (library == nullptr) library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    unsupported(
        "{0} {1} was not found ({2}). Install it and set TENSORRT_ROOT or LD_LIBRARY_PATH, or use "
        "device 'cuda'.",
        kProduct, NV_TENSORRT_MAJOR, ::dlerror());
  }
  return library;
}

void* find(void* library, const char* name) {
  void* function = ::dlsym(library, name);
  if (function == nullptr) unsupported("the installed {} lacks {}", kProduct, name);
  return function;
}

#define TENON_FIND(library, name) reinterpret_cast<decltype(&::name)>(find(library, #name))

void* core() {
  static void* const library = open_library(kCoreLibrary);
  return library;
}

/// `create` gives null when it fails.
template <class Object, class Create>
std::unique_ptr<Object> make(std::string_view action, const Create& create) {
  const Transcript transcript;
  std::unique_ptr<Object> object(static_cast<Object*>(create()));
  if (!object) throw UnsupportedError(transcript.failure(action));
  return object;
}

}  // namespace

std::string installed_version() {
  const int version = TENON_FIND(core(), getInferLibVersion)();
  std::string text =
      fmt::format("{} {}.{}.{}", kProduct, version / 10000, version / 100 % 100, version % 100);
  // Its classes gain virtual functions from one minor release to the next.
  if (version / 100 < NV_TENSORRT_VERSION / 100) {
    unsupported("{} is older than the {}.{} that Tenon was built for; update it, or build again",
                text, NV_TENSORRT_MAJOR, NV_TENSORRT_MINOR);
  }
  return text;
}

std::unique_ptr<nvinfer1::IBuilder> make_builder() {
  return make<nvinfer1::IBuilder>("make a builder", [] {
    return TENON_FIND(core(), createInferBuilder_INTERNAL)(&logger(), NV_TENSORRT_VERSION);
  });
}

std::unique_ptr<nvinfer1::IRuntime> make_runtime() {
  return make<nvinfer1::IRuntime>("make a runtime", [] {
    return TENON_FIND(core(), createInferRuntime_INTERNAL)(&logger(), NV_TENSORRT_VERSION);
  });
}

std::unique_ptr<nvonnxparser::IParser> make_parser(nvinfer1::INetworkDefinition& network) {
  static void* const library = open_library(kParserLibrary);
  return make<nvonnxparser::IParser>("make a parser", [&] {
    return TENON_FIND(library, createNvOnnxParser_INTERNAL)(&network, &logger(),
                                                            NV_ONNX_PARSER_VERSION);
  });
}

#undef TENON_FIND

}  // namespace tenon::tensorrt
