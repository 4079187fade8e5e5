#pragma once

#include <array>
#include <bit>
#include <string>
#include <string_view>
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
  const std::string& header() const { return header_; }

  struct Pointer {
    View view;
    bool written = false;
  };
  const std::vector<Pointer>& pointers() const { return pointers_; }
  const std::vector<int>& parameters() const { return parameters_; }

  std::array<int64_t, 3> grid{1, 1, 1};
  int threads = 256;
  /// How many blocks must fit one multiprocessor, which bounds the registers.
  int resident_blocks = 1;
  /// Blocks in a cluster, along x. It is part of the source.
  int cluster = 1;
  /// What `shared_memory()` gives the kernel.
  int shared_bytes = 0;

 private:
  Call& sizes(std::string_view name, std::span<const int> words);
  std::string number(int64_t value);
  std::string pointer(const View& view, bool written);
  /// The texts of a function object, and of `output` if there is one.
  std::string matrices(const Pointwise& function, const View* output);

  Style style_;
  std::string header_;
  std::string function_;
  std::string definitions_;
  std::vector<std::string> arguments_;
  std::vector<Pointer> pointers_;
  std::vector<int> parameters_;
};

/// The number as an `int`. Throws `UnsupportedError` if it is too large for kernels' indices.
int narrow(int64_t number);

}  // namespace tenon::cuda
