#include "plugin/attributes.h"

#include "plugin/tensors.h"

namespace tenon::plugin {
namespace {

struct Describe {
  TenonAttribute& entry;
  std::deque<TenonTensor>& tensors;

  void set(int32_t kind, const void* values, size_t count = 1) const {
    entry.kind = kind;
    entry.values = values;
    entry.count = static_cast<int64_t>(count);
  }

  void operator()(const int64_t& value) const { set(TENON_ATTRIBUTE_INTEGER, &value); }
  void operator()(const float& value) const { set(TENON_ATTRIBUTE_REAL, &value); }
  void operator()(const std::string& text) const {
    set(TENON_ATTRIBUTE_TEXT, text.data(), text.size());
  }
  void operator()(const std::vector<int64_t>& values) const {
    set(TENON_ATTRIBUTE_INTEGERS, values.data(), values.size());
  }
  void operator()(const std::vector<float>& values) const {
    set(TENON_ATTRIBUTE_REALS, values.data(), values.size());
  }
  void operator()(const Tensor& tensor) const {
    set(TENON_ATTRIBUTE_TENSOR, &tensors.emplace_back(describe(tensor)));
  }
};

}  // namespace

AttributeTable::AttributeTable(const prim::Custom::Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    TenonAttribute& entry = entries_.emplace_back(TenonAttribute{sizeof entry, name.c_str()});
    std::visit(Describe{entry, tensors_}, value);
    pointers_.push_back(&entry);
  }
  table_ = {sizeof table_, std::ssize(pointers_), pointers_.data()};
}

}  // namespace tenon::plugin
