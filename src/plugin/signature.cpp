#include "plugin/signature.h"

#include <algorithm>

#include "graph/rules/rules.h"

namespace tenon::plugin {

NodeView::NodeView(const AttributeTable& attributes, std::span<const Operand> operands,
                   Device device)
    : operands_(operands),
      builder_{sizeof builder_,
               this,
               kCallback<&NodeView::constant>,
               kCallback<&NodeView::apply>,
               kCallback<&NodeView::sized_by_run>,
               known} {
  for (const auto& [type, constant, constant_layout] : operands) {
    inputs_.push_back(nullptr);
    constants_.push_back(nullptr);
    if (!type) continue;
    check_rank(type->shape.size());
    TenonType& shown = types_.emplace_back(
        TenonType{sizeof shown, static_cast<TenonDType>(type->dtype), type->rank()});
    for (int axis = 0; axis < shown.rank; ++axis) shown.shape[axis] = dims_.add(type->shape[axis]);
    if (type->quantization) {
      shown.quantization = &quantizations_.emplace_back(describe(*type->quantization));
    }
    inputs_.back() = &shown;
    if (!constant) continue;
    constants_.back() = &tensors_.emplace_back(describe(*constant, constant_layout));
    tensors_.back().quantization = shown.quantization;
  }
  node_ = {sizeof node_,
           to_code(device),
           attributes.get(),
           &builder_,
           static_cast<int32_t>(operands.size()),
           inputs_.data(),
           constants_.data()};
}

Signature NodeView::validate(const TenonOperator& definition) {
  if (!runs_on(*definition.kernel, node_.device)) {
    if (node_.device == TENON_CPU) unsupported("its plugin has no kernel for the CPU");
    unsupported(
        "its plugin has no kernel for the GPU. Build the plugin with a CUDA compiler, with "
        "`run_cuda` if the operator is a native one, or use device 'cpu'");
  }
  signature_ = {};
  for (const Operand& operand : operands_) {
    signature_.input_layouts.push_back(operand.type ? Layout::row_major : Layout::absent);
  }
  const TenonSignature answers{sizeof answers, this, kCallback<&NodeView::add_output>,
                               kCallback<&NodeView::set_input_layout>,
                               kCallback<&NodeView::allow_in_place>};
  call(definition.kernel->validate, definition.self, &node_, &answers);

  if (signature_.results.empty()) invalid("its shape rule gave no output");
  for (const Symbol& symbol : signature_.symbols) {
    const auto has = [&](const Type& type) {
      return std::ranges::contains(type.shape, Dim(symbol));
    };
    if (std::ranges::none_of(signature_.results, has)) {
      invalid("its shape rule made a dimension for a run to size, but no output has it");
    }
  }
  return signature_;
}

void NodeView::constant(int64_t value, TenonDim* result) {
  *result = dims_.add(value);
}

void NodeView::apply(TenonOperation operation, TenonDim a, TenonDim b, TenonDim* result) {
  const Dim left = known_before_run(a);
  const Dim right = known_before_run(b);
  switch (operation) {
    case TENON_ADD: *result = dims_.add(left + right); return;
    case TENON_SUBTRACT: *result = dims_.add(left - right); return;
    case TENON_MULTIPLY: *result = dims_.add(left * right); return;
    case TENON_MIN: *result = dims_.add(min(left, right)); return;
    case TENON_MAX: *result = dims_.add(max(left, right)); return;
    case TENON_DIVIDE:
      if (right.is_constant() && right.value() <= 0) {
        invalid("a size can be divided only by a positive number");
      }
      *result = dims_.add(floor_divide(left, right));
      return;
    default: unsupported("operation {} is not one of those on dimensions", operation);
  }
}

void NodeView::sized_by_run(TenonDim most, TenonDim* result) {
  signature_.most.push_back(known_before_run(most));
  *result = dims_.add(Dim(signature_.symbols.emplace_back(Symbol::fresh("found"))));
}

int32_t NodeView::known(void* host, TenonDim dim, int64_t* value) noexcept {
  TenonError ignored;
  const auto read = [&] { *value = static_cast<const NodeView*>(host)->dims_[dim].value(); };
  return guard(&ignored, read) == TENON_OK ? 1 : 0;
}

const Dim& NodeView::known_before_run(TenonDim handle) const {
  const Dim& dim = dims_[handle];
  for (const Symbol& symbol : signature_.symbols) {
    if (dim == Dim(symbol)) invalid("a dimension that a run sizes cannot be computed with");
  }
  return dim;
}

void NodeView::add_output(const TenonType* type, TenonLayout layout) {
  if (type->struct_size < sizeof *type) invalid("an output's type is not a whole TenonType");
  check_rank(type->rank);
  Type result{to_dtype(type->dtype)};
  for (const TenonDim dim : std::span(type->shape, type->rank)) result.shape.push_back(dims_[dim]);
  if (type->quantization != nullptr) result.quantization = to_quantization(*type->quantization);
  rules::check_type(result);
  signature_.output_layouts.push_back(to_layout(layout, type->rank));
  signature_.results.push_back(std::move(result));
}

void NodeView::set_input_layout(int32_t input, TenonLayout layout) {
  const Layout wanted = to_layout(layout, input_type(input).rank());
  signature_.input_layouts[input] = wanted;
}

void NodeView::allow_in_place(int32_t output, int32_t input) {
  input_type(input);
  if (output < 0 || output >= std::ssize(signature_.results)) {
    invalid("output {} must be added before it is allowed in place", output);
  }
  signature_.in_place.emplace_back(output, input);
}

const Type& NodeView::input_type(int32_t input) const {
  if (input < 0 || input >= std::ssize(operands_) || !operands_[input].type) {
    invalid("input {} is missing", input);
  }
  return *operands_[input].type;
}

}  // namespace tenon::plugin
