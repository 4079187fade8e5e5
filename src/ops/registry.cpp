#include "ops/registry.h"

#include <mutex>

namespace tenon::ops {
namespace {

struct Registry {
  std::mutex mutex;
  /// Each operator's definitions, newest first.
  std::map<OperatorName, std::map<int64_t, Lowering, std::greater<>>> operators;
};

// Made on first use, as files register their operators in no fixed order.
Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

void define_operator(OperatorName name, int64_t since, Lowering lowering) {
  const std::scoped_lock lock(registry().mutex);
  auto& [key, versions] = *registry().operators.try_emplace(std::move(name)).first;
  if (!versions.emplace(since, std::move(lowering)).second) {
    invalid("version {} of the operator {} is defined twice", since, to_string(key));
  }
}

const Lowering* find_operator(const OperatorName& name, int64_t version) {
  const std::scoped_lock lock(registry().mutex);
  const auto versions = registry().operators.find(name);
  if (versions == registry().operators.end()) return nullptr;
  const auto found = versions->second.lower_bound(version);
  return found == versions->second.end() ? nullptr : &found->second;
}

std::map<OperatorName, int64_t> defined_operators() {
  const std::scoped_lock lock(registry().mutex);
  std::map<OperatorName, int64_t> defined;
  for (const auto& [name, versions] : registry().operators)
    defined[name] = versions.rbegin()->first;
  return defined;
}

}  // namespace tenon::ops
