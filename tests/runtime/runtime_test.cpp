// Runs engine files with nothing but the runtime library. Each file's metadata holds its test
// cases, as save_sample.py describes.
//
// usage: runtime_test INSTRUCTION_SET|any [PLUGIN.so...] ENGINE...

#include <cmath>
#include <iostream>
#include <sstream>

#include "tenon/tenon.h"

namespace {

void require(bool condition, const std::string& failure) {
  if (!condition) throw std::runtime_error(failure);
}

tenon::Tensor parse_tensor(const std::string& text) {
  std::istringstream words(text);
  size_t rank = 0;
  words >> rank;
  tenon::Shape shape(rank);
  for (int64_t& size : shape) words >> size;
  tenon::Tensor tensor(tenon::DType::f32, shape);
  for (float& value : tensor.values<float>()) words >> value;
  require(!words.fail(), "the metadata has a malformed tensor");
  return tensor;
}

void check_close(const std::string& name, const tenon::Tensor& actual,
                 const tenon::Tensor& expected) {
  require(actual.shape() == expected.shape(), name + " has the wrong shape");
  const auto got = actual.values<const float>();
  const auto wanted = expected.values<const float>();
  float largest = 0;
  for (const float value : wanted) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < got.size(); ++i) {
    require(std::abs(got[i] - wanted[i]) <= 1e-4F * largest,
            name + " has " + std::to_string(got[i]) + " for " + std::to_string(wanted[i]));
  }
}

void check_engine(const char* path, const tenon::Options& options,
                  const std::string& instruction_set) {
  const tenon::Engine engine = tenon::load(path, options);
  require(instruction_set == "any" || engine.instruction_set() == instruction_set,
          "the kernels use " + engine.instruction_set() + ", not " + instruction_set);
  const tenon::Metadata& metadata = engine.metadata();
  const int cases = std::stoi(metadata.at("cases"));
  require(cases > 0, "there is no case");

  tenon::Context context = engine.context();
  for (int number = 0; number < cases; ++number) {
    const std::string prefix = std::to_string(number) + " ";
    tenon::Tensors inputs;
    for (const tenon::TensorInfo& input : engine.inputs()) {
      inputs[input.name] = parse_tensor(metadata.at(prefix + input.name));
    }
    for (const auto& [name, output] : context.run(inputs)) {
      check_close(prefix + name, output, parse_tensor(metadata.at(prefix + name)));
    }
  }
  std::cout << path << ": " << cases << " cases are right on " << engine.instruction_set() << '\n';
}

void check_refused(std::string_view bytes, const std::string& wanted) {
  std::string message = "no error";
  try {
    tenon::load(std::as_bytes(std::span(bytes)));
  } catch (const tenon::Error& error) {
    message = error.what();
  }
  require(message.contains(wanted), "wanted '" + wanted + "', but got " + message);
}

}  // namespace

int main(int count, char** arguments) {
  try {
    require(count > 2, "usage: runtime_test INSTRUCTION_SET|any [PLUGIN.so...] ENGINE...");
    tenon::Options options{.threads = 2};
    for (const char* path : std::span(arguments, count).subspan(2)) {
      if (std::string_view(path).ends_with(".so")) {
        options.plugins.emplace_back(path);
      } else {
        check_engine(path, options, arguments[1]);
      }
    }
    check_refused("\x08\x08\x12\x07pytorch", "the runtime library has no importer");
    check_refused("some text", "is not an engine: it starts with \"some text\"");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}
