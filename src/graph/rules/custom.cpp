#include <algorithm>

#include "graph/rules/rules.h"

namespace tenon::rules {

// The plugin's own rule gave `results`, and runs again when the node is planned.
std::vector<Type> rule(const prim::Custom& custom, Inputs inputs) {
  const size_t present = custom.input_layouts.size() -
                         std::ranges::count(custom.input_layouts, prim::Custom::Layout::absent);
  check_count(inputs, present, present);
  return custom.results;
}

}  // namespace tenon::rules
