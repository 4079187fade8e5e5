#include "tenon/operators.h"

#include "onnx/standard_functions.h"
#include "ops/registry.h"

namespace tenon {

std::vector<OperatorInfo> builtin_operators() {
  std::map<ops::OperatorName, int64_t> all = importer::operators_with_functions();
  for (const auto& [name, since] : ops::defined_operators()) {
    int64_t& first = all.try_emplace(name, since).first->second;
    first = std::min(first, since);
  }
  std::vector<OperatorInfo> infos;
  for (const auto& [name, since] : all) {
    // The importer's own rewrites use those of Tenon's domains, which are not for models.
    if (!name.domain.starts_with("tenon")) infos.push_back({name.domain, name.type, since});
  }
  return infos;
}

}  // namespace tenon
