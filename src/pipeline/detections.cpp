#include "pipeline/answers.h"

namespace tenon::pipeline {
namespace {

using namespace ops;

/// A detector's guesses, one for each cell.
struct Cells {
  /// [batch, cells, 4]: the centre's x and y, the width and the height.
  Array boxes;
  /// [batch, cells] each: the best class, as a float, and its score.
  Array labels;
  Array scores;
};

void check(const Detections& options) {
  if (options.layout != "v8" && options.layout != "v5") {
    invalid("the layout must be 'v8' or 'v5', not '{}'", options.layout);
  }
  for (const float threshold : {options.min_score, options.max_overlap}) {
    if (!(threshold >= 0 && threshold <= 1)) {
      invalid("a score or an overlap must be from 0 to 1, not {}", threshold);
    }
  }
  if (options.count < 1) invalid("the count of boxes must be at least 1, not {}", options.count);
}

Array largest(Array x, int axis) {
  return emit(prim::Reduce{prim::Reduce::Kind::max, {axis}}, {x});
}

/// The first position of `best`. Two maxima are vector code on every device, and an arg-max is not.
Array position_of(Array best, Array scores, int axis) {
  const Array positions = cast(iota(scores.builder(), scores.dim(axis)), DType::f32);
  const auto mark = [](auto score, auto most, auto position) {
    return where(score >= most, -position, -1e9);
  };
  const Array first = largest(map(mark, scores, best, along_axis(positions, axis, 3)), axis);
  return map([](auto negated) { return -negated; }, first);
}

Cells read_cells(Array raw, const Detections& options) {
  const bool has_objectness = options.layout == "v5";
  const int axis = has_objectness ? 2 : 1;
  const int64_t first_class = has_objectness ? 5 : 4;
  // The cells outnumber the classes, which tells the layouts apart. Where the classes are free, as
  // in YOLO-World, few cells are more likely the classes of the other layout.
  constexpr int64_t kFewestCells = 1000;
  const auto is_short = [](const Dim& size, const Dim& other) {
    return (other - size - 1).is_non_negative();
  };
  if (!is_float(raw.dtype()) || raw.rank() != 3 || is_short(raw.dim(axis), first_class + 1) ||
      is_short(raw.dim(3 - axis), raw.dim(axis).is_constant() ? raw.dim(axis) : kFewestCells)) {
    invalid(
        "{} does not have the layout '{}'; 'v8' is [batch, 4 + classes, cells], and 'v5' is "
        "[batch, cells, 5 + classes]",
        to_string(raw.type()), options.layout);
  }
  raw = cast(raw, DType::f32);
  const Array classes = slice(raw, axis, {first_class, raw.dim(axis) - first_class});
  check_classes(classes.dim(axis), options.classes);

  Array best = largest(classes, axis);
  const Array labels = position_of(best, classes, axis);
  if (has_objectness) best = map(std::multiplies(), best, slice(raw, axis, {4, 1}));
  return {move_axis(slice(raw, axis, {0, 4}), axis, 2), squeeze(labels, {axis}),
          squeeze(best, {axis})};
}

/// Moves each class to a place of its own on a grid, so that one suppression serves them all and
/// ranks them together.
Array apart(const Cells& cells) {
  // Boxes lie within a few thousand pixels. Up to 4096 classes, a float still resolves 1/32 of one.
  constexpr float kDistance = 8192;
  constexpr double kColumns = 64;
  Builder& builder = cells.boxes.builder();
  const auto move = [](auto box, auto label, auto across, auto down) {
    const auto row = floor(label / kColumns);
    return (label - row * kColumns) * across + row * down + box;
  };
  return map(move, cells.boxes, unsqueeze(cells.labels, {2}),
             constant(builder, Tensor::from<float>({4}, {kDistance, 0, 0, 0})),
             constant(builder, Tensor::from<float>({4}, {0, kDistance, 0, 0})));
}

/// int64 [count, 3]: the image, 0 and the cell.
Array suppress(const Cells& cells, const Detections& options) {
  Builder& builder = cells.boxes.builder();
  return emit(prim::Nms{Symbol::fresh("detections"), true},
              {options.per_class ? apart(cells) : cells.boxes, unsqueeze(cells.scores, {1}),
               scalar(builder, options.count), scalar(builder, DType::f32, options.max_overlap),
               scalar(builder, DType::f32, options.min_score)});
}

Array corners(Array boxes) {
  const Array centres = slice(boxes, 1, {0, 2});
  const Array sizes = slice(boxes, 1, {2, 2});
  const auto moved = [&](double by) {
    return map([&](auto centre, auto size) { return centre + size * by; }, centres, sizes);
  };
  return emit(prim::Concat{1}, {moved(-0.5), moved(0.5)});
}

Array in_image(Array boxes, const Framing& framing) {
  Builder& builder = boxes.builder();
  const auto per_corner = [&](Dim Side::* field) {
    const auto& [y, x] = framing.sides;
    const prim::Sizes sizes{{x.*field, y.*field, x.*field, y.*field}, {4}};
    return cast({builder, builder.add(sizes, {})}, DType::f32);
  };
  const Array scale = map(std::divides(), per_corner(&Side::taken), per_corner(&Side::placed));
  const auto back = [](auto corner, auto to, auto by, auto from, auto end) {
    return clamp((corner - to) * by + from, 0, end);
  };
  return map(back, boxes, per_corner(&Side::to), scale, per_corner(&Side::from),
             per_corner(&Side::image));
}

}  // namespace

Named decode(Array raw, const Detections& options, const std::optional<Framing>& framing) {
  check(options);
  Builder& builder = raw.builder();
  builder.set_origins({{"answer/decode", "ReduceMax"}});
  const Cells cells = read_cells(raw.rank() == 3 ? callers_batch(raw, framing) : raw, options);
  builder.set_origins({{"answer/suppress", "NonMaxSuppression"}});
  const Array kept = suppress(cells, options);

  builder.set_origins({{"answer/boxes", "GatherND"}});
  const Array places = slice(kept, 1, {0, 2, 2});
  const auto pick = [&](Array all) {
    return emit(prim::Gather{prim::Gather::Kind::points}, {all, places});
  };
  const Array boxes = corners(pick(cells.boxes));
  Named outputs{{"boxes", framing ? in_image(boxes, *framing) : boxes},
                {"scores", pick(cells.scores)},
                {"classes", cast(pick(cells.labels), DType::i64)}};
  if (!framing || framing->batched) {
    outputs.emplace_back("images", squeeze(slice(kept, 1, {0, 1}), {1}));
  }
  return outputs;
}

}  // namespace tenon::pipeline
