#include "core/lookup.h"

#include "plugin/attributes.h"
#include "plugin/handles.h"

namespace tenon::hosts {
namespace {

using Lookup = decltype(Site::lookup);

/// The attributes of one call, which keeps those that it looks up.
class Finder {
 public:
  Finder(const TenonAttributes& listed, const Lookup& lookup) : lookup_(lookup), shown_(listed) {
    shown_.find = plugin::kCallback<&Finder::find>;
    shown_.host = this;
  }
  Finder(const Finder&) = delete;
  Finder& operator=(const Finder&) = delete;

  const TenonAttributes* attributes() const { return &shown_; }

 private:
  void find(const char* name, int32_t kind, const TenonAttribute** result) {
    *result = nullptr;
    if (std::optional<Attribute> value = lookup_(name, kind)) {
      values_.emplace_back().emplace(name, *std::move(value));
      *result = tables_.emplace_back(values_.back()).get()->entries[0];
    }
  }

  const Lookup& lookup_;
  TenonAttributes shown_;
  std::deque<NodeDescription::Attributes> values_;
  std::deque<plugin::AttributeTable> tables_;
};

/// Stands between the host's side and an operator, in the three calls that are shown attributes.
struct Proxy {
  op::Definition inner;
  Lookup lookup;
  TenonOperator definition{};
  TenonKernel kernel{};

  static TenonStatus trace(void* self, const TenonTracer* tracer, const TenonTraced* inputs,
                           int32_t count, const TenonAttributes* listed, TenonTraced* result,
                           TenonError* error) {
    const Proxy& proxy = *static_cast<const Proxy*>(self);
    Finder finder(*listed, proxy.lookup);
    return proxy.inner->trace(proxy.inner->self, tracer, inputs, count, finder.attributes(), result,
                              error);
  }

  /// For `validate` and `init`.
  template <auto Function, class... Rest>
  static TenonStatus forward(void* self, const TenonNode* given, Rest... rest) {
    const Proxy& proxy = *static_cast<const Proxy*>(self);
    Finder finder(*given->attributes, proxy.lookup);
    TenonNode node = *given;
    node.attributes = finder.attributes();
    return (proxy.inner->kernel->*Function)(proxy.inner->self, &node, rest...);
  }
};

}  // namespace

op::Definition with_lookup(const Site& site) {
  const op::Definition& inner = site.exposed.definition;
  if (!site.lookup) return inner;
  const auto proxy = std::make_shared<Proxy>(Proxy{inner, site.lookup, *inner});
  proxy->definition.self = proxy.get();
  if (inner->kernel == nullptr) {
    proxy->definition.trace = Proxy::trace;
  } else {
    proxy->kernel = *inner->kernel;
    proxy->kernel.validate = Proxy::forward<&TenonKernel::validate>;
    proxy->kernel.init = Proxy::forward<&TenonKernel::init>;
    proxy->definition.kernel = &proxy->kernel;
  }
  return {proxy, &proxy->definition};
}

}  // namespace tenon::hosts
