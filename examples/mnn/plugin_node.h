#pragma once

// What a program needs to use Tenon's operators in MNN.

#include <MNN_generated.h>
#include <dlfcn.h>

#include <MNN/expr/Expr.hpp>
#include <map>
#include <stdexcept>
#include <variant>

/// Call this before a model with the library's operators is made or loaded.
inline void register_operators(const char* library) {
  void* handle = dlopen(library, RTLD_NOW);
  void* entry = handle != nullptr ? dlsym(handle, "tenon_register_mnn") : nullptr;
  if (entry == nullptr) throw std::runtime_error(dlerror());
  if (const char* failure = reinterpret_cast<const char* (*)()>(entry)()) {
    throw std::runtime_error(failure);
  }
}

using PluginAttributes = std::map<std::string, std::variant<int, float, std::string>>;

/// MNN's converter never makes a Plugin node, so it is made through the API.
inline MNN::Express::VARPS plugin_node(const std::string& type, const MNN::Express::VARPS& inputs,
                                       const PluginAttributes& attributes = {}, int outputs = 1) {
  MNN::PluginT plugin;
  plugin.type = type;
  // MNN crashes on a Plugin node without attributes, so each has one that no operator reads.
  plugin.attr.emplace_back(new MNN::AttributeT())->key = "tenon";
  for (const auto& [name, value] : attributes) {
    MNN::AttributeT& attribute = *plugin.attr.emplace_back(new MNN::AttributeT());
    attribute.key = name;
    if (const auto* integer = std::get_if<int>(&value)) attribute.i = *integer;
    if (const auto* real = std::get_if<float>(&value)) attribute.f = *real;
    if (const auto* text = std::get_if<std::string>(&value)) attribute.s = *text;
  }
  MNN::OpT op;
  op.type = MNN::OpType_Plugin;
  op.main.type = MNN::OpParameter_Plugin;
  op.main.value = new MNN::PluginT(std::move(plugin));

  const MNN::Express::EXPRP node = MNN::Express::Expr::create(&op, inputs, outputs);
  MNN::Express::VARPS results(outputs);
  for (int index = 0; index < outputs; ++index) {
    results[index] = MNN::Express::Variable::create(node, index);
  }
  return results;
}
