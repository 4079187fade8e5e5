// Operators that use each part of the interface, and operators with planted faults.

#include <tenon/op.h>

#include <atomic>
#include <stdexcept>

namespace {

using namespace tenon::op;
using tenon::DType;

TENON_POINTWISE("test", "Blend", [](auto a, auto b, const Attributes& given) {
  Traced one = 2;
  one -= 1;
  return where(a > b, a * given.real("gain", 2), b + one);
});
TENON_POINTWISE("test", "Versioned", [](auto x) { return x + 1; });
TENON_POINTWISE("test", "Versioned", [](auto x) { return x + 3; }, {.version = 3});
TENON_POINTWISE("test", "Late", [](auto x) { return x; }, {.version = 2});
TENON_POINTWISE("", "Softsign", [](auto x) { return x * 7; }, {.replaces_builtin = true});
TENON_POINTWISE("test", "Stale", [](auto x) {
  static const Traced first = x;
  return x + first;
});

/// Two inputs and two outputs, by element.
struct Butterfly {
  static std::tuple<Shape<1>, Shape<1>> shape(Shape<1> a, Shape<1> b) {
    require(may_equal(a[0], b[0]), "the lengths differ");
    return {a, a};
  }
  TENON_PORTABLE std::array<float, 2> element(Position<1> at, auto a, auto b) const {
    return {a(at[0]) + b(at[0]), a(at[0]) - b(at[0])};
  }
};
TENON_KERNEL("test", "Butterfly", Butterfly);

/// A weight, and outputs of different shapes, by row.
struct Weigh {
  static std::tuple<Shape<2>, Shape<1>> shape(Shape<2> x, Shape<1> weights) {
    require(may_equal(x[1], weights[0]), "it needs one weight per column");
    return {x, {x[0]}};
  }
  TENON_PORTABLE void row(Position<2> at, auto x, auto weights, auto y, auto sums) const {
    float sum = 0;
    for (int64_t column = 0; column < at.size(1); ++column) {
      y(at[0], column) = x(at[0], column) * weights(column);
      sum += x(at[0], column);
    }
    sums(at[0]) = sum;
  }
};
TENON_KERNEL("test", "Weigh", Weigh);

/// Work that a row shares.
struct Relative {
  static Shape<2> shape(Shape<2> x) { return x; }
  TENON_PORTABLE auto elements(Position<2> at, auto x) const {
    return [=, first = x(at[0], 0)](int64_t column) { return x(at[0], column) - first; };
  }
};
TENON_KERNEL("test", "Relative", Relative);

/// Three taps, row-major, that differ between the axes. Every third row has none.
struct Smear {
  static Shape<4> shape(Shape<4> x) { return x; }
  TENON_PORTABLE Taps<3> taps(int axis, int64_t index, int64_t /*from*/, int64_t /*to*/) const {
    if (axis == 3) return {Tap{index + 2, 1}, Tap{index, 0}, Tap{index - 1, -2}};
    const auto weight = static_cast<float>(index % 3);
    return {Tap{index + 1, weight}, Tap{index - 1, weight}, Tap{index, weight}};
  }
};
TENON_KERNEL("test", "Smear", Smear);

#ifdef __CUDACC__
__global__ void add(const float* x, float amount, float* y, int64_t size) {
  for (int64_t i = threadIdx.x; i < size; i += blockDim.x) y[i] = x[i] + amount;
}

cudaStream_t stream_of(const Run& run) {
  return static_cast<cudaStream_t>(run.stream());
}

/// It waits, so a graph cannot capture it.
template <class T>
void upload(const Run& run, std::span<const T> values, const Tensor& to) {
  cudaMemcpyAsync(to.untyped_data(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice,
                  stream_of(run));
  require(cudaStreamSynchronize(stream_of(run)) == cudaSuccess, "its copy failed");
}
#endif

/// Adds to a vector, through its workspace, a number that only its saved state preserves. The
/// attribute "fault" plants one.
class Shift {
 public:
  static void validate(const Node& node, const Signature& signature) {
    const std::string fault = node.text("fault", "");
    if (fault == "throws in validate") throw std::logic_error("planted");
    Type type = node.input(0);
    if (type.dtype != DType::f32) decline("it takes only float32");
    if (fault == "shape" || (fault == "unsteady shape" && type.shape[0].known())) {
      type.shape[0] = type.shape[0] + 1;
    }
    signature.add_output(type);
    signature.allow_in_place(0, 0);
  }

  explicit Shift(const Node& node)
      : fault_(node.text("fault", "")), amount_(node.real("amount", 1)) {
    if (fault_ == "throws in init") throw std::logic_error("planted");
  }
  Shift(const Node& node, Reader& state) : fault_(node.text("fault", "")) { state.read(amount_); }
  void save(const Writer& state) const { state.write(fault_ == "state" ? 0.0F : amount_); }

  int64_t configure(const Tensors& tensors, Configuration& configuration) const {
    if (fault_ == "throws in configure") throw std::logic_error("planted");
    configuration.units = tensors.input(0).size();
    configuration.workspace_bytes = configuration.units * int64_t{sizeof(float)};
    return configuration.units;
  }

  void run(const Run& run, int64_t size) const {
    if (fault_ == "throws in run") throw std::logic_error("planted");
    if (fault_ == "throws a number") throw 42;
    float* x = run.input(0).values<float>().data();
    float* y = run.output(0).values<float>().data();
    auto* sums = run.workspace<float>();
    const int64_t begin = fault_ == "window" ? 0 : run.begin();
    const int64_t end = run.end() - (fault_ == "unwritten" ? 1 : 0);
    if (fault_ == "in place") std::fill(y + begin, y + end, 0.0F);
    for (int64_t i = begin; i < end; ++i) sums[i] = x[i] + amount_;
    std::copy(sums + begin, sums + end, y + begin);

    if (fault_ == "value") y[begin] += 0.01F;
    if (fault_ == "overrun") y[size] = 0;
    if (fault_ == "underrun") y[-1] = 0;
    if (fault_ == "workspace") sums[size] = 0;
    if (fault_ == "input") x[begin] = 9;
    if (fault_ == "reads beyond") y[begin] += 0 * x[size];
    if (fault_ == "narrow vectors" && run.vector_bytes() == 16) y[begin] = 99;
  }

#ifdef __CUDACC__
  static constexpr bool kCapturable = true;

  void run_cuda(const Run& run, int64_t size) const {
    if (fault_ == "throws in run") throw std::logic_error("planted");
    if (fault_ == "throws a number") throw 42;
    float* x = run.input(0).values<float>().data();
    float* y = run.output(0).values<float>().data();
    auto* sums = run.workspace<float>();
    require(reinterpret_cast<uintptr_t>(sums) % 64 == 0, "its workspace is not aligned");
    const auto queue = [&](const float* from, float amount, float* to, int64_t count) {
      add<<<1, 256, 0, stream_of(run)>>>(from, amount, to, count);
    };
    if (fault_ == "in place") cudaMemsetAsync(y, 0, size * sizeof(float), stream_of(run));
    queue(x, amount_, sums, size);
    queue(sums, 0, y, size - (fault_ == "unwritten" ? 1 : 0));

    if (fault_ == "value") queue(y, 0.01F, y, 1);
    if (fault_ == "overrun") queue(x, 0, y + size, 1);
    if (fault_ == "underrun") queue(x, 0, y - 1, 1);
    if (fault_ == "workspace") queue(x, 0, sums + size, 1);
    if (fault_ == "input") queue(x, 9, x, 1);
    if (fault_ == "reads beyond") queue(x + size, 1e20F, y, 1);
  }
#endif

 private:
  std::string fault_;
  float amount_ = 0;
};
TENON_NATIVE("test", "Shift", Shift);

/// Gives as many ones as the attribute "count" says, having promised at most its input's size.
struct Ones {
  static void validate(const Node& node, const Signature& signature) {
    signature.add_output({DType::f32, {node.sized_by_run(node.input(0).shape.at(0))}});
  }
  explicit Ones(const Node& node) : count(node.integer("count")) {}
  void run(const Run& run) const {
    if (count < 0) return;
    for (float& value : run.allocate(0, {count}).values<float>()) value = 1;
  }
#ifdef __CUDACC__
  void run_cuda(const Run& run) const {
    if (count >= 0) upload<float>(run, std::vector<float>(count, 1), run.allocate(0, {count}));
  }
#endif

  int64_t count;
};
TENON_NATIVE("test", "Ones", Ones);

/// Reports how it is called: the instances and configurations made so far, whether input 1 is
/// there, and the channel stride of input 2, for which it asks for channels last.
struct Probe {
  static inline std::atomic<int64_t> instances;
  static inline std::atomic<int64_t> configurations;

  static void validate(const Node& node, const Signature& signature) {
    require(node.tensor("table").values<const int64_t>()[1] == node.integers("list").at(1) &&
                node.reals("floats").at(0) == 0.5F,
            "its attributes did not arrive");
    signature.set_input_layout(2, Layout::channels_last);
    signature.add_output({DType::i64, {4}});
  }
  Probe() { ++instances; }
  void configure(const Tensors& /*tensors*/, Configuration& /*configuration*/) const {
    ++configurations;
  }
  static std::array<int64_t, 4> facts(const Run& run) {
    return {instances, configurations, run.has_input(1), run.input(2).strides()[1]};
  }
  void run(const Run& run) const {
    std::copy_n(facts(run).begin(), 4, run.output(0).values<int64_t>().begin());
  }
#ifdef __CUDACC__
  void run_cuda(const Run& run) const { upload<int64_t>(run, facts(run), run.output(0)); }
#endif
};
TENON_NATIVE("test", "Probe", Probe);

}  // namespace
