#pragma once

namespace tenon::cuda {

/// A *line* is the elements that are reduced or normalised together. The matrix has `groups` of
/// `depth` rows. A line is a whole group if it runs *along* rows, or else one column of a group.
struct LineSizes {
  static constexpr const char* kName = "LineSizes";

  int groups;
  int depth;
  int columns;
};

/// How threads share lines. All numbers are powers of two.
struct LineTeam {
  static constexpr const char* kName = "LineTeam";

  int along;
  /// The columns in an *item*, which is what a thread loads at once.
  int count;
  /// The threads that share a line, or the `count` lines of an item.
  int size;
  /// Of the block.
  int threads;
};

}  // namespace tenon::cuda
