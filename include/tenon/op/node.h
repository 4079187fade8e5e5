#pragma once

#include <vector>

#include "tenon/op/attributes.h"
#include "tenon/op/dim.h"

/// What a kernel is told, and answers, before it runs. Each lasts for the call that was given it.
namespace tenon::op {

struct Type {
  DType dtype = DType::f32;
  std::vector<Dim> shape;
  const TenonQuantization* quantization = nullptr;

  int rank() const { return static_cast<int>(shape.size()); }
};

class Node : public Attributes {
 public:
  explicit Node(const TenonNode& node) : Attributes(*node.attributes), node_(&node) {}

  Device device() const { return static_cast<Device>(node_->device); }
  int input_count() const { return node_->input_count; }
  bool has_input(int index) const {
    return index >= 0 && index < input_count() && node_->inputs[index] != nullptr;
  }

  /// Throws if it is left out.
  Type input(int index) const {
    require(has_input(index), "input " + std::to_string(index) + " is missing");
    const TenonType& given = *node_->inputs[index];
    Type type{static_cast<DType>(given.dtype), {}, given.quantization};
    for (int axis = 0; axis < given.rank; ++axis)
      type.shape.emplace_back(dims(), given.shape[axis]);
    return type;
  }

  /// The elements of an input that is a weight.
  std::optional<Tensor> constant(int index) const {
    if (!has_input(index) || node_->constants[index] == nullptr) return {};
    return Tensor(*node_->constants[index]);
  }

  /// A dimension for outputs, from 0 to `most`, that only a run finds; see `Run::allocate`.
  Dim sized_by_run(Dim most) const {
    TenonDim result = 0;
    detail::call(dims().sized_by_run, dims().host, most.handle_in(dims()), &result);
    return {dims(), result};
  }

 private:
  friend class Signature;

  const TenonDimBuilder& dims() const { return *node_->dims; }

  const TenonNode* node_;
};

/// Takes the answers of `validate`.
class Signature {
 public:
  Signature(const Node& node, const TenonSignature& signature)
      : dims_(&node.dims()), signature_(&signature) {}

  void add_output(const Type& type, Layout layout = Layout::row_major) const {
    require(type.rank() <= TENON_MAX_RANK, "an output has too many dimensions");
    TenonType given{
        sizeof given, static_cast<TenonDType>(type.dtype), type.rank(), {}, type.quantization};
    for (int axis = 0; axis < given.rank; ++axis) {
      given.shape[axis] = type.shape[axis].handle_in(*dims_);
    }
    detail::call(signature_->add_output, signature_->host, &given,
                 static_cast<TenonLayout>(layout));
  }

  void set_input_layout(int input, Layout layout) const {
    detail::call(signature_->set_input_layout, signature_->host, input,
                 static_cast<TenonLayout>(layout));
  }

  /// Lets the host give an output, once added, the memory of an input of its type and layout.
  void allow_in_place(int output, int input) const {
    detail::call(signature_->allow_in_place, signature_->host, output, input);
  }

 private:
  const TenonDimBuilder* dims_;
  const TenonSignature* signature_;
};

/// Takes a kernel's private state: plain values, and vectors of them.
class Writer {
 public:
  explicit Writer(const TenonWriter& writer) : writer_(&writer) {}

  template <class T>
  void write(const T& value) const {
    write_all(&value, 1);
  }
  template <class T>
  void write(const std::vector<T>& values) const {
    write(static_cast<uint64_t>(values.size()));
    write_all(values.data(), values.size());
  }

 private:
  template <class T>
  void write_all(const T* values, size_t count) const {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
    detail::call(writer_->write, writer_->host, values, count * sizeof(T));
  }

  const TenonWriter* writer_;
};

/// Gives it back, in the same order. Throws rather than read past the end.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <class T>
  void read(T& value) {
    read_all(&value, 1);
  }
  template <class T>
  void read(std::vector<T>& values) {
    uint64_t count = 0;
    read(count);
    check_left<T>(count);
    values.resize(count);
    read_all(values.data(), count);
  }

 private:
  template <class T>
  void check_left(size_t count) const {
    require(count <= rest_.size() / sizeof(T), "its saved state is cut short");
  }
  template <class T>
  void read_all(T* values, size_t count) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
    check_left<T>(count);
    if (count > 0) std::memcpy(values, rest_.data(), count * sizeof(T));
    rest_ = rest_.subspan(count * sizeof(T));
  }

  std::span<const std::byte> rest_;
};

}  // namespace tenon::op
