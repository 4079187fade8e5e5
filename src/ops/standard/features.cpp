// Operators that turn numbers into features, outside neural networks.

#include <algorithm>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

/// float32 [batch, grams]: how often each of `grams`, [grams, length], occurs in each row of `x`.
Array occurrences(Array x, Array grams, int64_t most_skipped) {
  const int64_t length = grams.dim(1).value();
  Array counts = filled(x.builder(), DType::f32, 0, {x.dim(0), grams.dim(0)});
  for (int64_t gap = 1; gap <= (length == 1 ? 1 : most_skipped + 1); ++gap) {
    const Dim starts = max(x.dim(1) - (length - 1) * gap, 0);
    Array matches = scalar(x.builder(), DType::f32, 1);
    for (int64_t i = 0; i < length; ++i) {
      matches = map([](auto so_far, auto a, auto b) { return where(a == b, so_far, 0); }, matches,
                    unsqueeze(slice(x, 1, {i * gap, starts}), {2}), pick(grams, 1, i));
    }
    counts = counts + sum(matches, 1);
  }
  return counts;
}

Array tf_idf_vectorizer(const Context& node) {
  constexpr int64_t kMostSkipped = 256;
  if (node.has("pool_strings")) unsupported("Tenon has no strings");
  const int64_t skipped = node.integer("max_skip_count");
  if (skipped > kMostSkipped) unsupported("'max_skip_count' is over {}", kMostSkipped);
  Builder& builder = node.builder();
  const Array x = cast(with_rank(node.input(0), 2), DType::i64);
  const auto list = [&](const auto& values) {
    return constant(builder, Tensor::from({std::ssize(values)}, values));
  };
  const Array pool = list(node.integers("pool_int64s"));
  Integers starts = node.integers("ngram_counts");
  starts.push_back(pool.size().value());

  Arrays parts{filled(builder, DType::f32, 0, {x.dim(0), 0})};
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const Dim count = floor_divide(Dim(starts[length]) - starts[length - 1], length);
    const Array grams =
        reshape(slice(pool, 0, {starts[length - 1], count * length}), {count, length});
    const bool counted = count != 0 && length >= node.integer("min_gram_length") &&
                         length <= node.integer("max_gram_length");
    parts.push_back(counted ? occurrences(x, grams, skipped)
                            : filled(builder, DType::f32, 0, {x.dim(0), count}));
  }
  Array counts = concat(parts, 1);
  const auto [caps, weighs] = node.choice<std::pair<bool, bool>>(
      "mode", {{"TF", {false, false}}, {"IDF", {true, true}}, {"TFIDF", {false, true}}});
  if (caps) counts = map([](auto count) { return min(count, 1); }, counts);
  if (weighs && node.has("weights")) counts = counts * list(node.reals("weights"));

  const Integers places = node.integers("ngram_indexes");
  if (places.empty()) invalid("'ngram_indexes' is empty");
  const Array zeros = filled(builder, DType::f32, 0, {x.dim(0), Dim(std::ranges::max(places)) + 1});
  const Array y = emit(prim::Scatter{{prim::Gather::Kind::slices, 1}, prim::Scatter::Combine::add},
                       {zeros, list(places), counts});
  return node.input(0).rank() == 1 ? squeeze(y, {0}) : y;
}

TENON_OPERATOR(kOnnx, "TfIdfVectorizer", 9, tf_idf_vectorizer);
TENON_OPERATOR("ai.onnx.ml", "Binarizer", 1, [](const Context& node) {
  const auto above = [&](auto x) {
    return cast(cast(x, DType::f64) > node.real("threshold", 0), x.dtype());
  };
  return map(above, node.input(0));
});
TENON_OPERATOR("ai.onnx.ml", "ArrayFeatureExtractor", 1, [](const Context& node) {
  const Array x = with_rank(node.input(0), 2);
  return take(x, reshape(node.input(1), {node.input(1).size()}), x.rank() - 1);
});

}  // namespace
}  // namespace tenon::ops
