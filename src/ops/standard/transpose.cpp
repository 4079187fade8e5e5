#include <algorithm>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

Array lower_transpose(const Context& node) {
  const Array x = node.input(0);
  Axes order = axes_between(0, x.rank());
  std::ranges::reverse(order);
  if (node.has("perm")) order = resolve_axes(node.integers("perm"), x.rank());
  return transpose(x, std::move(order));
}

/// Checks the image, and gives the size of a block.
int64_t block_size(const Context& node) {
  const Array x = node.input(0);
  require_exact_rank(x, 4, "the input");
  const int64_t block = node.integer("blocksize");
  if (block < 1) invalid("'blocksize' must be positive, but is {}", block);
  return block;
}

/// Whether the place in a block changes more slowly than the channel along the depth.
bool blocks_first(const Context& node) {
  return node.choice<bool>("mode", {{"DCR", true}, {"CRD", false}});
}

Dim in_blocks(const Dim& size, const Dim& block) {
  Dim count = floor_divide(size, block);
  if (differ(count * block, size)) invalid("the size {} is not a multiple of {}", size, block);
  return count;
}

Array depth_to_space(const Context& node) {
  const Dim block = block_size(node);
  Array x = node.input(0);
  const Dims from = x.shape();
  const Dim channels = in_blocks(from[1], block * block);
  if (blocks_first(node)) {
    x = transpose(reshape(x, {from[0], block, block, channels, from[2], from[3]}),
                  {0, 3, 4, 1, 5, 2});
  } else {
    x = transpose(reshape(x, {from[0], channels, block, block, from[2], from[3]}),
                  {0, 1, 4, 2, 5, 3});
  }
  return reshape(x, {from[0], channels, from[2] * block, from[3] * block});
}

Array space_to_depth(const Context& node) {
  const Dim block = block_size(node);
  const Dims from = node.input(0).shape();
  const Dim height = in_blocks(from[2], block);
  const Dim width = in_blocks(from[3], block);
  const Array blocks = reshape(node.input(0), {from[0], from[1], height, block, width, block});
  const Axes order = blocks_first(node) ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4};
  return reshape(transpose(blocks, order), {from[0], from[1] * block * block, height, width});
}

TENON_OPERATOR(kOnnx, "Transpose", 1, lower_transpose);
TENON_OPERATOR(kOnnx, "DepthToSpace", 1, depth_to_space);
TENON_OPERATOR(kOnnx, "SpaceToDepth", 1, space_to_depth);

}  // namespace
}  // namespace tenon::ops
