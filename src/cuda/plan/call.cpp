#include "cuda/plan/call.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"

namespace tenon::cuda {
namespace {

/// The axes that make up the views' rows, merged as far as all of them allow.
std::vector<View> row_axes(std::span<const View* const> views) {
  std::vector<View> rows;
  rows.reserve(views.size());
  for (const View* view : views) {
    rows.push_back(*view);
    rows.back().shape.pop_back();
    rows.back().strides.pop_back();
  }
  coalesce(rows);
  return rows;
}

template <class... Fields>
void append(std::string& key, const Fields&... fields) {
  (key.append(reinterpret_cast<const char*>(&fields), sizeof(fields)), ...);
}

}  // namespace

int narrow(int64_t number) {
  // Kernels round sizes up to their tiles, which must not overflow either.
  constexpr int64_t kMost = std::numeric_limits<int>::max() - (1 << 24);
  if (number > kMost || number < -kMost) {
    unsupported("a size of {} is too large for the GPU's kernels, which take at most {}", number,
                kMost);
  }
  return static_cast<int>(number);
}

Call::Call(Style style, std::string header, std::string function)
    : style_(style), header_(std::move(header)), function_(std::move(function)) {}

Call& Call::size(int64_t number) {
  return sizes({}, std::array{narrow(number)});
}

Call& Call::sizes(std::string_view name, std::span<const int> words) {
  numbers_.insert(numbers_.end(), words.begin(), words.end());
  arguments_.emplace_back(Sizes{name, static_cast<int>(words.size())});
  return *this;
}

Call& Call::real(float number) {
  arguments_.emplace_back(number);
  return *this;
}

Call& Call::reads(const View& view) {
  add_pointer(view, false);
  arguments_.emplace_back(Address());
  return *this;
}

Call& Call::writes(const View& view) {
  add_pointer(view, true);
  arguments_.emplace_back(Address());
  return *this;
}

Call& Call::source(const Pointwise& function) {
  return add_matrices(function, nullptr);
}

Call& Call::sink(const Sink& sink) {
  add_matrices(sink.function, &sink.output);
  if (sink.table) {
    add_pointer(*sink.table, false);
    std::get<Matrices>(arguments_.back()).has_table = true;
  }
  return *this;
}

void Call::add_pointer(const View& view, bool written) {
  int64_t reach = 0;
  for (int axis = 0; axis < view.rank(); ++axis) {
    reach += std::abs(view.strides[axis]) * std::max<int64_t>(view.shape[axis] - 1, 0);
  }
  narrow(reach);
  pointers_.push_back({view, written});
}

// The numbers are the fields of a `Domain`, and then those of each `Matrix` after its address.
Call& Call::add_matrices(const Pointwise& function, const View* output) {
  std::vector<const View*> views;
  std::vector<bool> is_read;
  for (const std::optional<View>& operand : function.operands) {
    is_read.push_back(operand.has_value());
    if (operand) views.push_back(&*operand);
  }
  if (output != nullptr) views.push_back(output);
  const std::vector<View> rows = row_axes(views);
  // How many axes remain after merging depends on the sizes.
  const int axes = style_.exact ? rows[0].rank() : std::max(views[0]->rank() - 1, 1);

  const auto add = [&](std::initializer_list<int64_t> first, const Shape& by_axis) {
    for (const int64_t number : first) numbers_.push_back(narrow(number));
    for (int axis = 0; axis < axes; ++axis) {
      numbers_.push_back(axis < std::ssize(by_axis) ? narrow(by_axis.rbegin()[axis]) : 0);
    }
  };
  add({rows[0].size(), views[0]->shape.back(), rows[0].rank()}, rows[0].shape);
  for (size_t i = 0; i < views.size(); ++i) {
    const View& view = *views[i];
    add_pointer(view, output != nullptr && i + 1 == views.size());
    add({view.shape.back() == 1 ? 0 : view.strides.back(), vector_width(view)}, rows[i].strides);
  }
  arguments_.emplace_back(Matrices{function.expr, std::move(is_read), axes, output != nullptr});
  return *this;
}

std::string Call::key() const {
  std::string key = header_ + '\0' + function_ + '\0';
  append(key, style_.exact, style_.rough, threads, resident_blocks, cluster, arguments_.size());
  for (const Argument& argument : arguments_) {
    append(key, static_cast<char>(argument.index()));
    if (const auto* sizes = std::get_if<Sizes>(&argument)) {
      append(key.append(sizes->name), '\0', sizes->count);
    } else if (const auto* number = std::get_if<float>(&argument)) {
      append(key, *number);
    } else if (const auto* matrices = std::get_if<Matrices>(&argument)) {
      append(key, matrices->axes, matrices->has_output, matrices->has_table,
             matrices->is_read.size(), matrices->expr.code.size());
      for (const bool is_read : matrices->is_read) append(key, is_read);
      for (const auto& [op, dtype, operands, integer, real] : matrices->expr.code) {
        append(key, op, dtype, operands, integer, real);
      }
    }
  }
  for (const Pointer& pointer : pointers_) append(key, pointer.view.dtype, pointer.written);
  if (style_.exact) {
    for (const int number : numbers_) append(key, number);
  }
  return key;
}

}  // namespace tenon::cuda
