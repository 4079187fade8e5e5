#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "cpu/plan/copy.h"
#include "cpu/plan/resample_images.h"
#include "cpu/plan/strided_map.h"
#include "standalone/stored_function.h"
#include "standalone/tensors.h"
#include "standalone/work.h"

namespace tenon::kernels {
namespace {

/// The tables of an axis take memory in proportion to its size.
constexpr int64_t kLongestAxis = int64_t{1} << 24;

template <class To, class From, size_t kCount>
To translate(From option, const std::array<To, kCount>& meanings, std::string_view name) {
  const auto index = static_cast<size_t>(option);
  if (index >= kCount) invalid("there is no {} number {}", name, index);
  return meanings[index];
}

/// It has one axis, whose size is not set.
prim::Resize primitive_of(const ResizeOptions& options) {
  using enum prim::Resize::Mode;
  using enum prim::Resize::Coordinates;
  using enum prim::Resize::Rounding;
  if (!std::isfinite(options.cubic_coefficient)) invalid("the cubic coefficient must be finite");
  return {.axes = {std::nullopt},
          .mode = translate(options.mode, std::array{nearest, linear, cubic}, "mode"),
          .coordinates =
              translate(options.coordinates, std::array{half_pixel, align_corners, asymmetric},
                        "kind of coordinates"),
          .rounding = translate(options.rounding,
                                std::array{prefer_floor, prefer_ceil, floor, ceil}, "rounding"),
          .cubic_coefficient = options.cubic_coefficient,
          .antialias = options.antialias,
          // As in Pillow and PyTorch.
          .exclude_outside = options.antialias};
}

struct Request {
  Description input;
  Description output;
  std::array<int, 2> axes;
  prim::Resize resize;
};

Request checked(const Description& input, const Description& output, const ResizeOptions& options) {
  Request request{checked_input(input, "the input"), checked_output(output), options.axes,
                  primitive_of(options)};
  const auto rank = static_cast<int>(input.shape.size());
  for (int& axis : request.axes) axis += axis < 0 ? rank : 0;
  const auto [first, last] = std::ranges::minmax(request.axes);
  if (first < 0 || first == last || last >= rank) {
    invalid("{} are not two different axes of the shape {}", options.axes, input.shape);
  }
  Shape expected = output.shape;
  for (const int axis : request.axes) {
    if (axis < std::ssize(expected)) expected[axis] = input.shape[axis];
  }
  if (expected != input.shape) {
    invalid("the shapes {} and {} may differ only along the axes {}", input.shape, output.shape,
            request.axes);
  }
  if (element_count(input.shape) == 0 && element_count(output.shape) > 0) {
    invalid("the input {} is empty, but the output {} is not", input.shape, output.shape);
  }
  for (const int axis : request.axes) {
    const int64_t size = std::max(input.shape[axis], output.shape[axis]);
    if (size > kLongestAxis) unsupported("an axis of {} elements is too long to resize", size);
  }
  return request;
}

/// Both tensors as [batch..., height, width, channels], in the order of the output's memory.
std::array<View, 2> as_images(const Request& request) {
  std::array views{view_of(request.input, 0), view_of(request.output, 1)};
  const auto is_resized = [&](int axis) { return std::ranges::contains(request.axes, axis); };
  std::vector<int> order = cpu::memory_order(views[1]);
  const bool has_channels = !is_resized(order.back());
  std::stable_partition(order.begin(), order.end() - (has_channels ? 1 : 0),
                        std::not_fn(is_resized));
  for (View& view : views) {
    view = transposed(view, order);
    if (has_channels) continue;
    view.shape.push_back(1);
    view.strides.push_back(1);
  }
  return views;
}

/// One row of `images`, and the same as dense floats.
std::array<View, 2> row_of(const View& images) {
  const Shape shape(images.shape.end() - 2, images.shape.end());
  return {View{0, 0, images.dtype, shape, {images.strides.end() - 2, images.strides.end()}},
          View{0, 0, DType::f32, shape, dense_strides(shape)}};
}

bool suits_kernels(const View& row) {
  return row.dtype == DType::f32 && (row.shape[1] == 1 || row.strides[1] == 1) &&
         row.strides[0] > 0;
}

/// Of the descriptions it uses only scales and zero points.
cpu::RowCopy row_copy(const View& from, Description input, const View& to, Description output) {
  input.dtype = from.dtype;
  output.dtype = to.dtype;
  const cpu::StridedMap map(
      StoredFunction(Builtin::identity, {std::move(input)}, std::move(output)).in_float32(),
      {from, to});
  return [map](const void* row, void* results) { map.run(&row, results, {0, map.size()}); };
}

/// The zero point goes first, since rounded weights would not mix it into exactly itself.
cpu::RowCopy row_reader(const View& images, const Request& request) {
  const auto [row, floats] = row_of(images);
  if (suits_kernels(row)) return nullptr;
  return row_copy(row, {.zero_point = request.input.zero_point}, floats, {});
}

/// The input's scale goes last, where it merges with the output's.
cpu::RowCopy row_writer(const View& images, const Request& request) {
  const auto [row, floats] = row_of(images);
  if (suits_kernels(row) && request.input.scale == 1) return nullptr;
  return row_copy(floats, {.scale = request.input.scale}, row, request.output);
}

cpu::RowResampler resampler_for(Request request) {
  if (element_count(request.output.shape) == 0) return {};
  const auto [input, output] = as_images(request);
  const auto table = [&](int axis) {
    request.resize.axes[0] = {.size = output.shape[axis]};
    return resampling(request.resize, 0, input.shape[axis]);
  };
  return cpu::row_resampler({.input = input,
                             .output = output,
                             .vertical = table(output.rank() - 3),
                             .horizontal = table(output.rank() - 2),
                             .read_row = row_reader(input, request),
                             .write_row = row_writer(output, request),
                             .zero_point = request.input.zero_point});
}

/// The calling thread's own, which it keeps for the next run.
std::byte* scratch(int64_t bytes) {
  thread_local std::shared_ptr<std::byte> memory;
  thread_local int64_t capacity = 0;
  if (bytes > capacity) {
    memory = allocate(bytes);
    capacity = bytes;
  }
  return memory.get();
}

}  // namespace

struct Resize::State {
  Description input;
  Description output;
  cpu::RowResampler resampler;
  Work work;
};

Status Resize::validate(const Description& input, const Description& output,
                        const ResizeOptions& options) {
  return status_of([&] { checked(input, output, options); });
}

Resize Resize::configure(const Description& input, const Description& output,
                         const ResizeOptions& options, int threads) {
  Request request = checked(input, output, options);
  cpu::RowResampler resampler = resampler_for(request);
  const Work work(resampler.rows, 1, resampler.cycles, threads);
  return Resize(std::make_shared<State>(
      State{std::move(request.input), std::move(request.output), std::move(resampler), work}));
}

const Description& Resize::output() const {
  return state_->output;
}

Window Resize::window() const {
  return state_->work.whole();
}

void Resize::run(const void* input, void* output, std::optional<Window> window) const {
  const State& state = *state_;
  if (state.resampler.rows > 0) {
    check_address(state.input, input, "the input");
    check_address(state.output, output, "the output");
    if (may_overlap(state.input, input, state.output, output)) {
      invalid("the output may overlap the input, and a resize cannot work in place");
    }
  }
  const std::array buffers{static_cast<std::byte*>(const_cast<void*>(input)),
                           static_cast<std::byte*>(output)};
  state.work.run(window, [&](Interval rows) {
    state.resampler.run(rows, {buffers.data(), scratch(state.resampler.scratch_bytes)});
  });
}

}  // namespace tenon::kernels
