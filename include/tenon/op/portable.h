#pragma once

#include "tenon/op/loops.h"
#include "tenon/op/native.h"
#include "tenon/op/separable.h"

namespace tenon::op {

template <size_t Rank>
using Shape = std::array<Dim, Rank>;

namespace detail {

template <class Result>
struct RanksOf;
template <size_t Rank>
struct RanksOf<Shape<Rank>> : std::type_identity<std::integer_sequence<int, Rank>> {};
template <size_t... Rank>
struct RanksOf<std::tuple<Shape<Rank>...>>
    : std::type_identity<std::integer_sequence<int, Rank...>> {};

/// The ranks of the inputs and of the outputs, read off the type of a shape rule.
template <class Result, class... Inputs>
using Ranks = std::pair<typename RanksOf<std::tuple<std::remove_cvref_t<Inputs>...>>::type,
                        typename RanksOf<Result>::type>;
template <class Kernel, class Result, class... Inputs>
Ranks<Result, Inputs...> ranks_of(Result (Kernel::*rule)(Inputs...) const);
template <class Result, class... Inputs>
Ranks<Result, Inputs...> ranks_of(Result (*rule)(Inputs...));

template <class... Rest>
constexpr int first_of(int first, Rest... /*rest*/) {
  return first;
}

template <class Kernel>
constexpr Layout layout_of() {
  if constexpr (requires { Kernel::kLayout; }) return Kernel::kLayout;
  return Layout::row_major;
}

/// The views of one run. Unlike a tuple it is trivially copyable, as a GPU's arguments must be.
template <size_t Index, class T>
struct Slot {
  T view;
};
template <class Indices, class... Views>
struct Slots;
template <size_t... Index, class... Views>
struct Slots<std::index_sequence<Index...>, Views...> : Slot<Index, Views>... {};

template <size_t Index, class T>
TENON_PORTABLE const T& get(const Slot<Index, T>& slot) {
  return slot.view;
}

/// A kernel's function with its tensors, for the loops.
template <class Kernel, class T, class Signature, class Inputs, class Outputs>
struct Body;

template <class Kernel, class T, int... InputRank, int... OutputRank, size_t... Input,
          size_t... Output>
struct Body<
    Kernel, T,
    std::pair<std::integer_sequence<int, InputRank...>, std::integer_sequence<int, OutputRank...>>,
    std::index_sequence<Input...>, std::index_sequence<Output...>> {
  static constexpr Layout kLayout = layout_of<Kernel>();
  static constexpr int kRank = first_of(OutputRank...);
  static_assert(kRank > 0, "the first output of a portable kernel needs at least one axis");

  template <class Element, int Rank>
  using Dense = View<Element, Rank, axis_stored_at(Rank - 1, Rank, kLayout)>;

  static constexpr int kInner = axis_stored_at(kRank - 1, kRank, kLayout);
  static constexpr bool kByRow =
      requires(const Kernel& kernel, Position<kRank> at, Dense<const T, InputRank>... inputs,
               Dense<T, OutputRank>... outputs) { kernel.row(at, inputs..., outputs...); };
  static constexpr bool kStaged =
      requires(const Kernel& kernel, Position<kRank> at, Dense<const T, InputRank>... inputs) {
        kernel.elements(at, inputs...);
      };
  static constexpr bool kSeparable = requires(const Kernel& kernel) { kernel.taps(0, 0, 0, 0); };
  static_assert(!kSeparable || (sizeof...(Input) == 1 && sizeof...(Output) == 1 && kRank == 4 &&
                                ((InputRank == 4) && ...)),
                "a kernel with taps has one input and one output, each of four dimensions");

  Kernel kernel;
  Slots<std::index_sequence<Input...>, Dense<const T, InputRank>...> inputs;
  Slots<std::index_sequence<Output...>, Dense<T, OutputRank>...> outputs;
  std::array<int64_t, kRank> shape;
  std::array<int64_t, kRank> extent;

  static Body make(const Kernel& kernel, const Tensors& tensors) {
    Body body{kernel,
              {{view_of<const T, InputRank>(tensors.input(Input))}...},
              {{view_of<T, OutputRank>(tensors.output(Output))}...},
              {},
              {}};
    body.extent = body.shape = get<0>(body.outputs).shape;
    if constexpr (kByRow) body.extent[kInner] = 1;
    return body;
  }

  template <class Element, int Rank>
  static Dense<Element, Rank> view_of(const Tensor& tensor) {
    return tensor.view<Element, Rank, axis_stored_at(Rank - 1, Rank, kLayout)>();
  }

  TENON_PORTABLE auto start_row(Position<kRank> start) const {
    start.indices[kInner] = 0;
    if constexpr (kByRow) {
      return [this, start](int64_t /*column*/) {
        kernel.row(start, get<Input>(inputs)..., get<Output>(outputs)...);
      };
    } else if constexpr (kStaged) {
      return [this, start, element = kernel.elements(start, get<Input>(inputs)...)](
                 int64_t column) { store(moved(start, column), element(column)); };
    } else if constexpr (kSeparable) {
      return [this, start](int64_t column) {
        const Position<kRank> at = moved(start, column);
        store(at, filtered(kernel, at, get<0>(inputs)));
      };
    } else {
      return [this, start](int64_t column) {
        const Position<kRank> at = moved(start, column);
        store(at, kernel.element(at, get<Input>(inputs)...));
      };
    }
  }

  /// Computes these units in a way that only a CPU has, if there is one.
  bool cover_in_strips(int64_t begin, int64_t end) const {
    if constexpr (kSeparable) {
      using Strip = detail::Strip<Kernel, Dense<const T, kRank>, Dense<T, kRank>>;
      const int64_t channels = kLayout == Layout::channels_last ? shape[1] : 1;
      const int64_t pixels = begin < end ? Strip::pixels_for(channels) : 0;
      for (int64_t first = 0; pixels > 0 && first < shape[kWidth]; first += pixels) {
        Strip(kernel, get<0>(inputs), get<0>(outputs), channels, first,
              std::min(pixels, shape[kWidth] - first))
            .cover(begin, end);
      }
      return pixels > 0;
    }
    return false;
  }

  TENON_PORTABLE static Position<kRank> moved(Position<kRank> at, int64_t column) {
    at.indices[kInner] = column;
    return at;
  }

  TENON_PORTABLE void store(const Position<kRank>& at, float value) const {
    store(at, std::array<float, 1>{value});
  }
  TENON_PORTABLE void store(const Position<kRank>& at,
                            const std::array<float, sizeof...(Output)>& values) const {
    ((get<Output>(outputs)[at.indices] = values[Output]), ...);
  }
};

/// A portable kernel as a native one.
template <class Kernel>
class Portable {
  static_assert(std::is_trivially_copyable_v<Kernel>,
                "a portable kernel is copied to the GPU, so its members must be plain values");

  using Ranks = decltype(ranks_of(&Kernel::shape));
  using InputRanks = typename Ranks::first_type;
  using Inputs = std::make_index_sequence<InputRanks::size()>;
  template <class T>
  using BodyOf =
      Body<Kernel, T, Ranks, Inputs, std::make_index_sequence<Ranks::second_type::size()>>;
  static constexpr Layout kLayout = layout_of<Kernel>();

 public:
  static constexpr bool kCapturable = true;

  explicit Portable(const Node& node) : kernel_(make(node)) {}

  static void validate(const Node& node, const Signature& signature) {
    require(node.input_count() == InputRanks::size(),
            "it takes " + std::to_string(InputRanks::size()) + " inputs, but has " +
                std::to_string(node.input_count()));
    const DType dtype = node.input(0).dtype;
    for (int index = 0; index < node.input_count(); ++index) {
      if (node.input(index).dtype != dtype || (dtype != DType::f32 && dtype != DType::f16)) {
        decline("its inputs must be all float32 or all float16");
      }
      signature.set_input_layout(index, kLayout);
    }
    std::apply(
        [&](const auto&... shapes) {
          (signature.add_output({dtype, {shapes.begin(), shapes.end()}}, kLayout), ...);
        },
        output_shapes(node, Inputs{}, InputRanks{}));
  }

  void configure(const Tensors& tensors, Configuration& configuration) const {
    with_body(tensors, [&](const auto& body) {
      for (const int64_t size : body.extent) configuration.units *= size;
    });
    if constexpr (BodyOf<float>::kSeparable) {
      const Tensor image = tensors.input(0);
      const Tensor output = tensors.output(0);
      require(image.size(0) == output.size(0) && image.size(1) == output.size(1),
              "a kernel with taps must keep the batch and the channels");
      require(image.size() > 0 || output.size() == 0, "the input is empty, but the output is not");
    }
    for (int index = 1; !BodyOf<float>::kByRow && index < tensors.output_count(); ++index) {
      const std::span<const int64_t> shape = tensors.output(index).shape();
      require(std::equal(shape.begin(), shape.end(), tensors.output(0).shape().begin()),
              "the outputs of an element function must have one shape");
    }
  }

  void run(const Run& run) const {
    with_body(run, [&](const auto& body) { cover_on_cpu(body, run); });
  }

#ifdef __CUDACC__
  void run_cuda(const Run& run) const {
    with_body(run, [&](const auto& body) { cover_on_cuda(body, run); });
  }
#endif

 private:
  static Kernel make(const Attributes& attributes) {
    if constexpr (std::is_constructible_v<Kernel, const Attributes&>) {
      return Kernel(attributes);
    } else {
      return Kernel();
    }
  }

  template <int Rank>
  static Shape<Rank> input_shape(const Node& node, int index) {
    const Type type = node.input(index);
    require(type.rank() == Rank, "input " + std::to_string(index) + " must have " +
                                     std::to_string(Rank) + " dimensions, but has " +
                                     std::to_string(type.rank()));
    Shape<Rank> shape;
    std::copy_n(type.shape.begin(), Rank, shape.begin());
    return shape;
  }

  /// Always a tuple.
  template <size_t... Index, int... Rank>
  static auto output_shapes(const Node& node, std::index_sequence<Index...> /*inputs*/,
                            std::integer_sequence<int, Rank...> /*ranks*/) {
    return std::tuple(make(node).shape(input_shape<Rank>(node, Index)...));
  }

  template <class Work>
  void with_body(const Tensors& tensors, const Work& work) const {
    if (tensors.input(0).dtype() == DType::f16) return work(BodyOf<Half>::make(kernel_, tensors));
    work(BodyOf<float>::make(kernel_, tensors));
  }

  Kernel kernel_;
};

}  // namespace detail

/// An operator on float32 or float16 whose one function runs on every device. `Kernel` has:
///
///     explicit Kernel(const Attributes&);       // optional
///     static constexpr Layout kLayout;          // optional
///     Shape<R> shape(Shape<A>, Shape<B>...) const;  // a std::tuple for several outputs
///
/// and one of these, marked `TENON_PORTABLE`, in which each `auto` is a `View`:
///
///     float element(Position<R>, auto inputs...) const;  // a std::array for several outputs
///     auto elements(Position<R>, auto inputs...) const;  // for a row: gives `element(index)`
///     void row(Position<R>, auto inputs..., auto outputs...) const;
///     Taps<N> taps(int axis, int64_t index, int64_t from, int64_t to) const;
///
/// A row runs along the innermost stored axis of the first output, whose index is given as 0.
/// `taps` filters axes 2 and 3 of an image, each from `from` to `to` elements.
template <class Kernel>
Definition portable(std::string_view domain, std::string_view name,
                    const Registration& registration = {}) {
  return native<detail::Portable<Kernel>>(domain, name, registration);
}

}  // namespace tenon::op

/// Defines a portable operator: (domain, name, class), and perhaps a `Registration`.
#define TENON_KERNEL(domain, name, Kernel, ...) \
  TENON_DEFINE(::tenon::op::portable<Kernel>(domain, name __VA_OPT__(, ) __VA_ARGS__))
