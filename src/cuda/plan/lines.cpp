#include "cuda/plan/lines.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "cuda/plan/arrange.h"

namespace tenon::cuda {

Lines Lines::over(const Planner& planner, const Pointwise& input, const Sink& sink,
                  std::vector<int> axes) {
  const View guide = input.views().front();
  const int rank = guide.rank();
  if (axes.empty()) {
    return over(planner, input.arranged(with_one_column), sink.arranged(with_one_column), {rank});
  }
  std::vector<int> order = planner.exact() ? order_in_memory(guide) : axes_between(0, rank);
  const auto is_reduced = [&](int axis) { return std::ranges::contains(axes, axis); };
  const bool along = is_reduced(order.back());
  std::ranges::stable_partition(order, [&](int axis) { return is_reduced(axis) != along; });

  std::vector<View> views = views_of(sink);
  std::ranges::copy(input.views(), std::back_inserter(views));
  const int reduced = static_cast<int>(axes.size());
  const int kept = rank - reduced;
  Arrangement arrange = lengthening(views, reordering(order), along ? reduced : kept);
  if (!along) arrange = then(then(arrange, moving_last(0, reduced)), moving_last(kept - 1, kept));

  const Shape shape = arrange(guide).shape;
  const int outer = along ? kept : kept - 1;
  return {input.arranged(arrange),
          sink.arranged(arrange),
          along,
          {narrow(count_between(shape, 0, outer)), narrow(count_between(shape, outer, rank - 1)),
           narrow(shape.back())}};
}

int64_t Lines::items_in_row(int count) const {
  return divide_up(sizes.columns, count);
}

int64_t Lines::items(int count) const {
  return sizes.depth * (along ? items_in_row(count) : 1);
}

int64_t Lines::teams(int count) const {
  return sizes.groups * (along ? 1 : items_in_row(count));
}

int64_t Lines::blocks(const LineTeam& team) const {
  return divide_up(narrow(teams(team.count)), team.threads / team.size);
}

int64_t Lines::length() const {
  return narrow(items(1));
}

}  // namespace tenon::cuda
