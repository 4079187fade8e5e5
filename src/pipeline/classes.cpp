#include <algorithm>

#include "pipeline/answers.h"

namespace tenon::pipeline {
namespace {

using namespace ops;

/// [batch, classes], from that, [classes] or [batch, classes, 1...].
Array as_rows(Array raw) {
  const Dims shape = raw.shape();
  const auto may_be_one = [](const Dim& size) { return !differ(size, 1); };
  if (!is_float(raw.dtype()) || shape.empty() ||
      !std::all_of(shape.begin() + std::min(raw.rank(), 2), shape.end(), may_be_one)) {
    invalid("a classifier gives floats of shape [batch, classes], not {}", to_string(raw.type()));
  }
  return raw.rank() == 1 ? with_rank(raw, 2) : squeeze(raw, axes_between(2, raw.rank()));
}

Array probabilities(Array scores, std::optional<bool> softmax) {
  const Array normalized = emit(prim::Softmax{1}, {scores});
  if (softmax) return *softmax ? normalized : scores;
  const auto over_classes = [&](prim::Reduce::Kind kind) {
    return emit(prim::Reduce{kind, {1}}, {scores});
  };
  const auto choose = [](auto given, auto computed, auto least, auto sum) {
    // Loose enough for a softmax that was taken in 16 bits.
    constexpr double kSlack = 0.01;
    return where((least >= 0) & (abs(sum - 1) < kSlack), given, computed);
  };
  return map(choose, scores, normalized, over_classes(prim::Reduce::Kind::min),
             over_classes(prim::Reduce::Kind::sum));
}

}  // namespace

Named decode(Array raw, const TopClasses& options, const std::optional<Framing>& framing) {
  if (options.count < 1) invalid("the count of classes must be at least 1, not {}", options.count);
  raw.builder().set_origins({{"answer/top", "TopK"}});
  const Array scores = cast(callers_batch(as_rows(raw), framing), DType::f32);
  check_classes(scores.dim(1), options.classes);
  const Arrays best = emit_all(prim::TopK{1, min(scores.dim(1), options.count)},
                               {probabilities(scores, options.softmax)});
  const bool is_single = raw.rank() == 1 || (framing && !framing->batched);
  const auto shaped = [&](Array rows) { return is_single ? squeeze(rows, {0}) : rows; };
  return {{"classes", shaped(best[1])}, {"scores", shaped(best[0])}};
}

}  // namespace tenon::pipeline
