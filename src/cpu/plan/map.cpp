#include <algorithm>

#include "cpu/plan/layers.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {

namespace {

/// Takes a `Program` or a `MixedProgram`.
template <class AnyProgram>
void plan_program(Planner& planner, const Node& node, AnyProgram program) {
  Step step{.kernel = "map", .reads = planner.operands(node)};
  step.writes = {planner.output(node.outputs[0], Layout::rows)};
  step.overwritable = step.reads;

  // The columns are the last axis, and as many before it as all views let merge into it.
  std::vector<View> views = step.reads;
  views.push_back(reshaped(step.writes[0], views[0].shape).value());
  coalesce(views);
  if (std::ranges::any_of(views, [](const View& view) {
        return view.strides.back() != 0 && view.strides.back() != 1;
      })) {
    for (View& view : views) {
      view.shape.push_back(1);
      view.strides.push_back(1);
    }
  }
  const View out = views.back();
  views.pop_back();

  const Machine& machine = planner.machine();
  const int64_t columns = out.shape.back();
  const int64_t rows = out.size() / columns;
  const double cycles = program.cycles() * static_cast<double>(out.size()) / machine.lanes;
  constexpr int64_t kColumnGrain = 256;
  const bool by_rows = rows >= divide_up(columns, kColumnGrain);
  step.tasks = machine.tasks_for(by_rows ? rows : divide_up(columns, kColumnGrain), cycles);
  step.run = [=, tasks = step.tasks, stride = row_stride(out),
              epilogue = Epilogue(std::move(program), std::nullopt, std::move(views))](
                 int64_t task, const Frame& frame) {
    const Interval my_rows = by_rows ? part_of(rows, tasks, task) : Interval{0, rows};
    const Interval my_columns =
        by_rows ? Interval{0, columns} : part_of(columns, tasks, task, kColumnGrain);
    const int64_t first = my_rows.begin * stride + my_columns.begin;
    epilogue.apply(frame, my_rows, my_columns, {},
                   frame.at<std::byte>(out) + first * static_cast<int64_t>(size_of(out.dtype)),
                   stride);
  };
  planner.emit(std::move(step));
}

}  // namespace

bool plan_node(Planner& planner, const Node& node, const prim::Map& map) {
  if (plan_layers(planner, node) || plan_resize_of_bytes(planner, node)) return true;
  if (std::optional<Program> program = assemble(map.expr, static_cast<int>(node.inputs.size()))) {
    plan_program(planner, node, std::move(*program));
    return true;
  }
  std::optional<MixedProgram> mixed = compile_mixed(planner.graph(), node);
  // For a function of one byte, a table is as fast as the machine, and exact.
  const bool prefers_table = mixed && mixed->uses_machine() && node.inputs.size() == 1 &&
                             size_of(mixed->input_dtype(0)) == 1;
  if ((!mixed || prefers_table) && plan_narrow_map(planner, node, map)) return true;
  if (mixed) plan_program(planner, node, std::move(*mixed));
  return mixed.has_value();
}

}  // namespace tenon::cpu
