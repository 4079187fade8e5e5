#pragma once

#include <array>
#include <bit>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cuda/plan/pointwise.h"

namespace tenon::cuda {

/// A structure from kernels/*_sizes.h. It holds only `int`s, and states its own name.
template <class T>
concept Numbers = std::is_trivially_copyable_v<T> && sizeof(T) % sizeof(int) == 0 &&
                  requires { std::string_view(T::kName); };

template <Numbers T>
auto words_of(const T& numbers) {
  return std::bit_cast<std::array<int, sizeof(T) / sizeof(int)>>(numbers);
}

/// The structure as source text, for a template argument.
std::string literal(std::string_view name, std::span<const int> words);
template <Numbers T>
std::string literal(const T& numbers) {
  return literal(T::kName, words_of(numbers));
}

/// The name of a stored type in kernels, such as "half".
std::string_view type_name(DType dtype);

/// One launch of a function template from kernels/. The function's first parameter is a `Turn`, and
/// the methods here append the other arguments in order.
class Call {
 public:
  struct Style {
    /// Sizes are constants in the source. Otherwise they are parameters, and one kernel serves all.
    bool exact = true;
    /// A result that is stored in 16 bits may come from the hardware's approximate functions.
    bool rough = false;
  };

  /// `function` is a name from kernels/`header`, with any template arguments.
  Call(Style style, std::string header, std::string function);

  /// Throws `UnsupportedError` if the number does not fit an `int`, as do all of these.
  Call& size(int64_t number);
  template <Numbers T>
  Call& sizes(const T& numbers) {
    return sizes(T::kName, words_of(numbers));
  }
  /// A number that does not depend on shapes.
  Call& real(float number);
  /// A `const T*` to the view's first element.
  Call& reads(const View& view);
  /// A `T*`. The kernel may also read what it wrote.
  Call& writes(const View& view);
  /// A `Source`, a `Sink`: see kernels/pointwise.cuh. Every view has at least one axis.
  Call& source(const Pointwise& function);
  Call& sink(const Sink& sink);

  /// A translation unit that defines the kernel `tenon_kernel`, whose one parameter is a structure
  /// of a `Turn`, then the address of each of `pointers()`, then `parameters()`.
  std::string text() const;
  /// Bytes that are equal only for calls with equal texts, and that are much quicker to make.
  std::string key() const;
  const std::string& header() const { return header_; }

  struct Pointer {
    View view;
    bool written = false;
  };
  const std::vector<Pointer>& pointers() const { return pointers_; }
  std::span<const int> parameters() const {
    return std::span(numbers_).first(style_.exact ? 0 : numbers_.size());
  }

  std::array<int64_t, 3> grid{1, 1, 1};
  int threads = 256;
  /// How many blocks must fit one multiprocessor, which bounds the registers.
  int resident_blocks = 1;
  /// Blocks in a cluster, along x. It is part of the source.
  int cluster = 1;
  /// What `shared_memory()` gives the kernel.
  int shared_bytes = 0;

 private:
  class Printer;

  // Each kind of argument takes its sizes from `numbers_` and its addresses from `pointers_`, in
  // order.
  struct Sizes {
    /// Empty for a lone `int`.
    std::string_view name;
    int count;
  };
  struct Address {};
  struct Matrices {
    expr::Expr expr;
    /// By input of the expression, whether it is read from memory.
    std::vector<bool> is_read;
    /// How many axes make up a row.
    int axes;
    bool has_output;
    bool has_table = false;
  };
  using Argument = std::variant<Sizes, float, Address, Matrices>;

  Call& sizes(std::string_view name, std::span<const int> words);
  void add_pointer(const View& view, bool written);
  Call& add_matrices(const Pointwise& function, const View* output);

  Style style_;
  std::string header_;
  std::string function_;
  std::vector<Argument> arguments_;
  std::vector<Pointer> pointers_;
  std::vector<int> numbers_;
};

/// The number as an `int`. Throws `UnsupportedError` if it is too large for kernels' indices.
int narrow(int64_t number);

}  // namespace tenon::cuda
