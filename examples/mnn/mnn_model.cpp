// Puts two of Tenon's operators after a convolution in an MNN model, saves it, and runs the file.
//
//   mnn_model ./libexample_ops_mnn.so model.mnn

#include <MNN/expr/ExprCreator.hpp>
#include <MNN/expr/Module.hpp>
#include <iostream>
#include <numeric>

#include "plugin_node.h"

namespace {

using namespace MNN::Express;

void save_model(const char* path) {
  const VARP x = _Input({1, 1, 2, 2}, NCHW);
  x->setName("x");
  VARP y = _Conv({2}, {-3}, _Convert(x, NC4HW4), {1, 1}, {1, 1});
  y = plugin_node("com.example::HardSwish", {y})[0];
  y = plugin_node("com.example::Interp", {y},
                  {{"resizeType", 1}, {"heightScale", 1.0F}, {"widthScale", 2.0F}})[0];
  y = _Convert(y, NCHW);
  y->setName("y");
  Variable::save({y}, path);
}

void run_model(const char* path) {
  const std::unique_ptr<Module> model(Module::load({"x"}, {"y"}, path));
  if (!model) throw std::runtime_error("MNN could not load the model");
  const VARP x = _Input({1, 1, 2, 2}, NCHW);
  std::iota(x->writeMap<float>(), x->writeMap<float>() + 4, 0.0F);
  const VARPS outputs = model->onForward({x});
  if (outputs.empty()) throw std::runtime_error("MNN could not run the model");
  for (size_t index = 0; index < outputs[0]->getInfo()->size; ++index) {
    std::cout << outputs[0]->readMap<float>()[index] << (index % 4 == 3 ? '\n' : ' ');
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error("usage: mnn_model LIBRARY MODEL");
  register_operators(arguments[1]);
  save_model(arguments[2]);
  run_model(arguments[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
