#include "cuda/plan/excite.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/kernels/excite_sizes.h"
#include "cuda/plan/dot/dot.h"

namespace tenon::cuda {
namespace {

struct Excitation {
  int64_t images;
  int64_t pixels;
  int channels;
  int hidden;
  int results;
  DType dtype;

  /// In cycles.
  double estimate(const ExciteTile& tile, const Target& target) const {
    const int resident = std::min(target.shared_bytes / tile.shared_bytes(), 2);
    const auto blocks =
        divide_up(images * tile.blocks(), target.multiprocessors - target.multiprocessors / 8);
    const double weights = tile.partials_at();
    const double inputs =
        static_cast<double>(divide_up(pixels, tile.pixel_blocks) * tile.channels) *
        static_cast<double>(size_of(dtype));
    const double sectors = tile.channels * size_of(dtype) < 64 && tile.channel_blocks > 1 ? 1.5 : 1;
    return static_cast<double>(blocks) * (sectors * inputs / 50 + weights / 64) +
           std::max(0.0, static_cast<double>(blocks) * weights / 44 - 1800) +
           static_cast<double>(divide_up(blocks, resident)) * (tile.blocks() > 1 ? 1500 : 1200);
  }

  /// Of the three steps that it takes otherwise.
  double estimate_apart(const Target& target) const {
    const auto inputs = static_cast<double>(images * pixels * channels * size_of(dtype));
    return 7500 + inputs / 30 / target.multiprocessors;
  }

  std::vector<std::optional<ExciteTile>> candidates(const Target& target) const {
    std::multimap<double, std::optional<ExciteTile>> ranked{{estimate_apart(target), std::nullopt}};
    const int most = target.has_clusters() ? 8 : 1;
    for (int across = 1; across <= most; across *= 2) {
      for (int down = 1; across * down <= most; down *= 2) {
        const ExciteTile tile{across,
                              down,
                              narrow(round_up(divide_up(channels, across), ExciteTile::kRun)),
                              hidden,
                              narrow(divide_up(results, int64_t{across} * down)),
                              narrow(16 / size_of(dtype))};
        if (std::max({tile.channels, tile.hidden, tile.results}) <= ExciteTile::kThreads &&
            tile.shared_bytes() <= target.shared_bytes) {
          ranked.emplace(estimate(tile, target), tile);
        }
      }
    }
    std::vector<std::optional<ExciteTile>> tiles;
    for (const auto& [cycles, tile] : ranked) tiles.push_back(tile);
    return tiles;
  }
};

/// The layer's weights as [block, row, padded inputs], where blocks split the rows or the inputs.
View pack_layer(Planner& planner, const Node& layer, DType dtype, const Shape& shape,
                int64_t inputs, bool splits_rows) {
  const Tensor& weights = *planner.graph().constant(layer.inputs[1]);
  const Shape parameters{
      static_cast<int64_t>(dtype), shape[0], shape[1], shape[2], inputs, splits_rows};
  return planner.pack(weights, "cuda excite", parameters, [&] {
    const Tensor source = converted(weights, DType::f32);
    const Tensor pack(DType::f32, shape);
    float* to = pack.values<float>().data();
    const float* from = source.values<float>().data();
    const int64_t depth = weights.shape()[1];
    for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
      const int64_t row = splits_rows ? i : i % shape[1];
      const int64_t first = splits_rows ? 0 : i / shape[1] * inputs;
      for (int64_t j = 0; j < shape[2]; ++j) {
        const bool exists = row < weights.shape()[0] && j < inputs && first + j < depth;
        *to++ = exists ? from[row * depth + first + j] : 0;
      }
    }
    return converted(pack, dtype);
  });
}

}  // namespace

bool plan_excitation(Planner& planner, const Node& node) {
  const auto* reduce = node.as<prim::Reduce>();
  if (!planner.exact() || reduce == nullptr || reduce->kind != prim::Reduce::Kind::mean)
    return false;
  const Shape image = planner.shape(node.inputs[0]);
  if (image.size() != 4 || reduce->axes != std::vector{1, 2} || element_count(image) == 0)
    return false;
  const Node* first = planner.follower(node.outputs[0]);
  if (first == nullptr || !is_pointwise_layer(planner, *first)) return false;
  const Node* second = planner.next_layer(*first);
  if (second == nullptr || !is_pointwise_layer(planner, *second) || image[0] > kMostGridRows)
    return false;
  if (dot_type(planner, *second) != dot_type(planner, *first)) return false;

  const Excitation problem{image[0],
                           image[1] * image[2],
                           narrow(image[3]),
                           narrow(planner.shape(first->outputs[0])[3]),
                           narrow(planner.shape(second->outputs[0])[3]),
                           dot_type(planner, *first).value()};
  const auto tiles = problem.candidates(planner.target());
  std::vector<std::string> names;
  names.reserve(tiles.size());
  for (const auto& tile : tiles) {
    names.push_back(tile ? fmt::format("{}x{}", tile->channel_blocks, tile->pixel_blocks)
                         : "apart");
  }
  const size_t taken =
      planner.choose(fmt::format("fuse excite {} {} {} {}", name_of(problem.dtype),
                                 fmt::join(image, "x"), problem.hidden, problem.results),
                     names);
  const std::optional<ExciteTile>& chosen = tiles[taken];
  if (!chosen) return false;

  const ExciteTile& tile = *chosen;
  const int64_t cell = tile.cell_elements;
  Call call = planner.call("excite.cuh", fmt::format("excite<{}>", literal(tile)));
  call.size(problem.pixels).source(Pointwise::of(planner.input(node.inputs[0])));
  planner.absorb_follower();
  call.reads(pack_layer(planner, *first, problem.dtype,
                        {tile.channel_blocks, tile.hidden, tile.pitch(tile.channels) * cell},
                        tile.channels, false));
  call.reads(bias_or_zeros(planner, *first, problem.hidden)).sink(planner.sink());
  planner.absorb_follower();
  call.reads(pack_layer(planner, *second, problem.dtype,
                        {tile.blocks(), tile.results, tile.pitch(tile.padded_hidden()) * cell},
                        tile.hidden, true));
  call.reads(bias_or_zeros(planner, *second, problem.results)).sink(planner.sink());
  call.grid = {tile.blocks(), problem.images, 1};
  call.threads = ExciteTile::kThreads;
  call.resident_blocks = 2;
  call.cluster = tile.blocks();
  call.shared_bytes = tile.shared_bytes();
  const int64_t products = int64_t{problem.hidden} * (problem.channels + problem.results);
  planner.emit({"excite " + names[taken], std::move(call),
                static_cast<double>(element_count(image) + 2 * image[0] * products)});
  return true;
}

}  // namespace tenon::cuda
