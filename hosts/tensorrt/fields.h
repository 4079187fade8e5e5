#pragma once

#include <NvInferRuntime.h>

#include "core/node.h"

namespace tenon::hosts::tensorrt {

/// A copy of the fields that a plugin was made with. Either one of them is a `NodeDescription`,
/// which says all, or they are the attributes themselves.
class Fields {
 public:
  /// Lists of int32, with the rank and the `DataType` of each input. The default type is float32.
  static constexpr const char* kRanks = "tenon_ranks";
  static constexpr const char* kTypes = "tenon_types";

  /// `advertised` are the attributes that would have been passed on if the node had them.
  Fields(const nvinfer1::PluginFieldCollection* given, std::vector<std::string> advertised);

  /// It has no inputs if the fields say nothing of them.
  Site to_site(const Operator& exposed) const;
  /// The fields for an engine's plan, from which `to_site` gives this description again.
  Fields saved(const NodeDescription& description) const;
  /// It points into this object.
  std::vector<nvinfer1::PluginField> list() const;

 private:
  struct Field {
    nvinfer1::PluginFieldType type;
    /// One-dimensional.
    Tensor values;
  };

  const Tensor* find(const std::string& name) const;
  std::vector<Input> stated_inputs() const;
  std::optional<Attribute> attribute(const std::string& name, int32_t kind) const;

  std::map<std::string, Field> fields_;
  std::vector<std::string> advertised_;
};

}  // namespace tenon::hosts::tensorrt
