#pragma once

#include <span>

#include "cuda/plan/planner.h"

// Bringing views into the form that a kernel wants. None of this changes a rank because of a size,
// so the source of a generic kernel stays the same.

namespace tenon::cuda {

/// The operands, and then the output.
std::vector<View> views_of(const Sink& sink);

/// The axes from `first` up to `last`.
std::vector<int> axes_between(int first, int last);
/// The axes by falling stride. Those along which the view does not move come first.
std::vector<int> order_in_memory(const View& view);

Arrangement reordering(std::vector<int> order);
/// Moves the axes from `first` up to `last` behind the others.
Arrangement moving_last(int first, int last);
Arrangement then(Arrangement first, Arrangement second);
/// Appends an axis of size 1, so that all others make up the rows.
View with_one_column(const View& view);
/// Gives the view new axes before `axis`, along which it repeats.
View repeated_along(View view, int axis, std::span<const int64_t> sizes);
/// Merges up to `most` last axes into the very last, as far as all of `views` allow once they are
/// arranged by `before`, which it includes. The others stay, with a size of 1. It suits only these
/// views.
Arrangement lengthening(std::span<const View> views, const Arrangement& before, int most);

/// The product of the sizes from `first` up to `last`.
int64_t count_between(const Shape& shape, int first, int last);

/// How many columns a thread should move at a time: what fits 16 bytes, and what strides allow if
/// kernels are exact.
int columns_at_once(const Planner& planner, std::span<const View> views);

/// Sets a grid with a thread for every `count` columns of each row; see kernels/cells.cuh.
void cover(const Planner& planner, Call& call, const View& view, int count);

}  // namespace tenon::cuda
