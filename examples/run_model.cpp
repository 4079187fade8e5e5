// Runs an ONNX model on inputs of zeros, and prints the types and shapes of its outputs.

#include <tenon/tenon.h>

#include <cstring>
#include <iostream>

namespace {

/// The dimensions that the model leaves free get size 1.
tenon::Tensor zeros(const tenon::TensorInfo& info) {
  tenon::Shape shape;
  for (const tenon::Dimension& dimension : info.shape) {
    const int64_t* size = std::get_if<int64_t>(&dimension);
    shape.push_back(size ? *size : 1);
  }
  tenon::Tensor tensor(info.dtype, shape);
  std::memset(tensor.data(), 0, tensor.bytes());
  return tensor;
}

void run(const char* path) {
  const tenon::Engine engine = tenon::load(path);
  tenon::Tensors inputs;
  for (const tenon::TensorInfo& info : engine.inputs()) inputs.emplace(info.name, zeros(info));

  tenon::Context context = engine.context();
  for (const auto& [name, tensor] : context.run(inputs)) {
    std::cout << name << ": " << tenon::name_of(tensor.dtype());
    for (const int64_t size : tensor.shape()) std::cout << ' ' << size;
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: run_model MODEL.onnx\n";
    return 2;
  }
  try {
    run(argv[1]);
  } catch (const tenon::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
