#pragma once

namespace tenon::cuda {

/// Rows that are sorted piece by piece. Each *run* holds the first entries, in order, of `span`
/// neighbouring elements of a row.
struct Runs {
  static constexpr const char* kName = "Runs";

  int rows;
  int length;
  int span;
  /// The room for each run.
  int kept;

  constexpr int in_row() const { return (length - 1) / span + 1; }
  constexpr int size_of_run(int run) const {
    return length - run * span < kept ? length - run * span : kept;
  }
};

/// The elements that one block sorts, two for each thread.
constexpr int kSortedAtOnce = 1024;
/// The runs that one pass makes into one.
constexpr int kMergedAtOnce = 8;
/// Of the kernels that keep some elements and pack them.
constexpr int kSelectionThreads = 256;

}  // namespace tenon::cuda
