#pragma once

namespace tenon::cuda {

/// A block takes `query_warps` * `query_tiles` tiles of 16 queries, and 8 * `run` output columns.
struct AttentionTile {
  static constexpr const char* kName = "AttentionTile";

  int query_warps;
  /// Of each warp.
  int query_tiles;
  /// The warps that share the keys of the same queries.
  int key_warps;
  /// The keys that a warp takes at a time: a multiple of 16.
  int keys;
  /// The depth, in pieces of 64 bytes.
  int slabs;
  /// The neighbouring columns of the values that a lane loads: 2, 4, 8 or 16.
  int run;
  int masked;
  /// Whether a float32 product is made of three on the tensor cores, which keeps its accuracy.
  int accurate;
};

struct AttentionSizes {
  static constexpr const char* kName = "AttentionSizes";

  int queries;
  int keys;
  int depth;
};

/// The last two axes of an operand.
struct AttentionStrides {
  static constexpr const char* kName = "AttentionStrides";

  int row;
  int column;
  /// As `vector_width`.
  int width;
};

/// A batch axis: its size, and each operand's stride along it.
struct AttentionAxis {
  static constexpr const char* kName = "AttentionAxis";

  int size;
  int queries;
  int keys;
  int values;
  int mask;
};

/// What a warp leaves in shared memory for each query: its sums, its greatest score, its total
/// weight, and two floats of padding.
constexpr int floats_per_query(const AttentionTile& tile) {
  return 8 * tile.run + 4;
}

}  // namespace tenon::cuda
