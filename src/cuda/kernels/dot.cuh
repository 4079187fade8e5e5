#pragma once

#include "dot/pipeline.cuh"
#include "dot/results.cuh"

namespace tenon::cuda {

/// Convolutions and matrix products on the tensor cores, as dot/sizes.h describes. The rows of the
/// input and the output are [batch, image, y, x]. The weights are [batch][block of columns][unit],
/// and the terms [batch][block of columns]. `T` is the type in which the input is multiplied.
template <DotTile kTile, class T, class Input, class Output>
__forceinline__ void dot(const Turn& turn, const DotSizes& sizes, const Input& input,
                         const void* weights, const void* terms, const Output& output) {
  using Block = DotBlock<kTile, T, Input, Output>;
  using Results = typename Either<(kTile.splits() > 1), SplitResults<kTile, T, Output>,
                                  DirectResults<kTile, T, Output>>::Type;
  const Block block{turn, {sizes}, input, weights, terms, output};
  Results results;
  results.first_column = Block::column_block() * Block::kColumns;
  if constexpr (kTile.streams != 0) {
    block.run_as_stream(results);
  } else {
    block.run_at_once(results, block.tiles.corner(blockIdx.y));
  }
}

}  // namespace tenon::cuda
