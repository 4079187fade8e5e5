// Top-k, non-maximum suppression and non-zero.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "expr/scalar.h"
#include "graph/reference/arrays.h"
#include "graph/reference/primitives.h"

namespace tenon::reference {
namespace {

/// A strict order in which NaN is the greatest.
template <class T>
bool less(T a, T b) {
  return a < b || (expr::scalar::is_nan(b) && !expr::scalar::is_nan(a));
}

/// Fills `top` with the positions of the row's first elements in sorted order.
template <class T>
void select_top(std::span<const T> row, bool largest, Shape& positions, std::span<int64_t> top) {
  const auto precedes = [&](int64_t i, int64_t j) {
    if (less(row[i], row[j])) return !largest;
    return less(row[j], row[i]) ? largest : i < j;
  };
  std::iota(positions.begin(), positions.end(), int64_t{0});
  std::ranges::partial_sort_copy(positions, top, precedes);
}

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  Box(std::span<const float> numbers, bool centered) {
    if (centered) {
      top = numbers[1] - numbers[3] / 2;
      left = numbers[0] - numbers[2] / 2;
      bottom = numbers[1] + numbers[3] / 2;
      right = numbers[0] + numbers[2] / 2;
    } else {
      std::tie(top, bottom) = std::minmax(numbers[0], numbers[2]);
      std::tie(left, right) = std::minmax(numbers[1], numbers[3]);
    }
  }

  float area() const { return (bottom - top) * (right - left); }
};

/// The boxes that have been kept, side by side, so that the compiler compares many at once.
class KeptBoxes {
 public:
  void add(const Box& box) {
    if (count_ % kWidth == 0) blocks_.emplace_back();
    Block& block = blocks_.back();
    const size_t i = count_++ % kWidth;
    block.top[i] = box.top;
    block.left[i] = box.left;
    block.bottom[i] = box.bottom;
    block.right[i] = box.right;
  }

  /// In float, so that a ratio that is exactly the threshold compares as the model's author saw it.
  bool hide(const Box& box, float threshold) const {
    const float area = box.area();
    return std::ranges::any_of(blocks_, [&](const Block& block) {
      const auto& [top, left, bottom, right] = block;
      // Most blocks have no box that even touches this one, which takes no arithmetic to see.
      int hits = 0;
      for (size_t i = 0; i < kWidth; ++i) {
        hits += static_cast<int>(top[i] < box.bottom) & static_cast<int>(bottom[i] > box.top) &
                static_cast<int>(left[i] < box.right) & static_cast<int>(right[i] > box.left);
      }
      if (std::exchange(hits, 0) == 0) return false;
      for (size_t i = 0; i < kWidth; ++i) {
        const float height = std::min(box.bottom, bottom[i]) - std::max(box.top, top[i]);
        const float width = std::min(box.right, right[i]) - std::max(box.left, left[i]);
        const float both = height * width;
        const float either = area + (bottom[i] - top[i]) * (right[i] - left[i]) - both;
        hits += static_cast<int>(height > 0) & static_cast<int>(width > 0) &
                static_cast<int>(both / either > threshold);
      }
      return hits > 0;
    });
  }

 private:
  static constexpr size_t kWidth = 32;
  /// Unused places hold empty boxes, which overlap nothing.
  struct Block {
    std::array<float, kWidth> top{}, left{}, bottom{}, right{};
  };

  std::vector<Block> blocks_;
  size_t count_ = 0;
};

struct Suppression {
  bool centered;
  int64_t most;
  float overlap_threshold;
  std::optional<float> score_threshold;

  /// The boxes of one class that are kept, best first.
  Shape keep(std::span<const float> boxes, std::span<const float> scores) const {
    Shape candidates;
    for (int64_t i = 0; i < std::ssize(scores); ++i) {
      if (!score_threshold || scores[i] > *score_threshold) candidates.push_back(i);
    }
    // A heap, since `most` usually ends the search long before all candidates are sorted.
    const auto worse = [&](int64_t i, int64_t j) {
      return less(scores[i], scores[j]) || (!less(scores[j], scores[i]) && i > j);
    };
    std::ranges::make_heap(candidates, worse);

    Shape kept;
    KeptBoxes kept_boxes;
    while (!candidates.empty() && std::ssize(kept) < most) {
      std::ranges::pop_heap(candidates, worse);
      const Box box(boxes.subspan(4 * candidates.back(), 4), centered);
      if (!kept_boxes.hide(box, overlap_threshold)) {
        kept.push_back(candidates.back());
        kept_boxes.add(box);
      }
      candidates.pop_back();
    }
    return kept;
  }
};

float float_in(const Tensor& tensor) {
  return cast(tensor, DType::f32).values<float>()[0];
}

}  // namespace

std::vector<Tensor> run(const prim::TopK& top_k, const Call& call) {
  const Tensor& input = call.inputs[0];
  const Rows rows(input.shape(), {&top_k.axis, 1});
  const int64_t count = call.shape[top_k.axis];
  const Tensor top(DType::i64, {rows.count(), count});
  with_accumulator(input.dtype(), [&]<class T>(T) {
    const Tensor matrix = rows.gather(input, dtype_of<T>());
    Shape positions(rows.length());
    for (int64_t row = 0; row < rows.count(); ++row) {
      select_top(matrix.values<const T>().subspan(row * rows.length(), rows.length()),
                 top_k.largest, positions, top.values<int64_t>().subspan(row * count, count));
    }
  });
  const Tensor indices = rows.scatter(top, call.shape);
  return {compute(prim::Gather{prim::Gather::Kind::elements, top_k.axis}, {input, indices}),
          indices};
}

Tensor run(const prim::Nms& nms, const Call& call) {
  const Tensor boxes = cast(call.inputs[0], DType::f32);
  const Tensor scores = cast(call.inputs[1], DType::f32);
  Suppression suppression{nms.centered, call.inputs[2].values<int64_t>()[0],
                          float_in(call.inputs[3])};
  if (call.inputs.size() == 5) suppression.score_threshold = float_in(call.inputs[4]);

  const int64_t classes = scores.shape()[1];
  const int64_t count = scores.shape()[2];
  Shape rows;
  for (int64_t batch = 0; batch < scores.shape()[0] && scores.size() > 0; ++batch) {
    for (int64_t label = 0; label < classes; ++label) {
      const Shape kept = suppression.keep(
          boxes.values<float>().subspan(batch * count * 4, count * 4),
          scores.values<float>().subspan((batch * classes + label) * count, count));
      for (const int64_t box : kept) rows.insert(rows.end(), {batch, label, box});
    }
  }
  return Tensor::from({std::ssize(rows) / 3, 3}, rows);
}

Tensor run(const prim::NonZero& /*non_zero*/, const Call& call) {
  const Tensor flags = cast(call.inputs[0], DType::boolean);
  const std::span bytes(bytes_of(flags), flags.size());
  const int64_t count = flags.size() - std::ranges::count(bytes, std::byte{0});
  Tensor result(DType::i64, {flags.rank(), count});
  int64_t* column = result.values<int64_t>().data();
  Shape position(flags.rank());
  for (const std::byte flag : bytes) {
    if (flag != std::byte{0}) {
      for (int axis = 0; axis < flags.rank(); ++axis) column[axis * count] = position[axis];
      ++column;
    }
    next_position(position, flags.shape());
  }
  return result;
}

}  // namespace tenon::reference
