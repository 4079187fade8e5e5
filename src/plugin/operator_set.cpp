#include "plugin/operator_set.h"

#include <dlfcn.h>

#include "base/fail.h"
#include "plugin/library.h"
#include "tenon/op/abi.h"

namespace tenon::plugin {
namespace {

/// The definitions share the ownership of the library.
std::vector<op::Definition> open(const std::filesystem::path& path) {
  const std::shared_ptr<void> library = open_library(path);
  const auto entry = reinterpret_cast<TenonPluginEntry>(dlsym(library.get(), TENON_PLUGIN_ENTRY));
  const TenonPlugin* plugin = entry != nullptr ? entry() : nullptr;
  if (plugin == nullptr || plugin->struct_size < sizeof *plugin) {
    invalid("it is a library, but not a plugin for Tenon");
  }
  if (plugin->abi_version != TENON_ABI_VERSION) {
    unsupported(
        "it was built for version {} of the plugin interface, but this Tenon has version "
        "{}; build it again with this Tenon's headers",
        plugin->abi_version, TENON_ABI_VERSION);
  }
  if (plugin->operator_count <= 0) invalid("it defines no operators");

  std::vector<op::Definition> definitions;
  for (const TenonOperator* definition : std::span(plugin->operators, plugin->operator_count)) {
    definitions.emplace_back(library, definition);
  }
  return definitions;
}

bool is_complete(const TenonKernel& kernel) {
  return kernel.struct_size >= sizeof kernel && kernel.validate != nullptr &&
         kernel.init != nullptr && kernel.configure != nullptr && kernel.run != nullptr;
}

void check(const TenonOperator* definition) {
  if (definition == nullptr || definition->struct_size < sizeof *definition) {
    invalid("one of its operators is not a whole TenonOperator");
  }
  if (definition->domain == nullptr || definition->name == nullptr || *definition->name == '\0') {
    invalid("one of its operators has no name");
  }
  if (definition->version < 1) {
    invalid("{} has version {}, but versions start at 1", full_name(*definition),
            definition->version);
  }
  const TenonKernel* kernel = definition->kernel;
  if (definition->trace != nullptr ? kernel != nullptr
                                   : kernel == nullptr || !is_complete(*kernel)) {
    invalid("{} must have either a trace or a kernel with validate, init, configure and run",
            full_name(*definition));
  }
}

}  // namespace

OperatorSet::OperatorSet(std::span<const std::filesystem::path> libraries,
                         std::span<const op::Definition> definitions, Device device)
    : device_(device) {
  for (const op::Definition& definition : definitions) add(definition, "the program");
  for (const std::filesystem::path& path : libraries) {
    if (path.empty()) invalid("the path of a plugin is empty");
    const std::string source = fmt::format("the plugin '{}'", path.string());
    for (op::Definition& definition :
         with_context([&] { return std::string_view(source); }, [&] { return open(path); })) {
      add(std::move(definition), source);
    }
  }
}

void OperatorSet::add(op::Definition definition, const std::string& source) {
  with_context([&] { return std::string_view(source); }, [&] { check(definition.get()); });
  for (const auto& [other, other_source] : entries_) {
    if (other == definition) return;
    if (other->version == definition->version && full_name(*other) == full_name(*definition)) {
      invalid("version {} of {} is defined twice: by {} and by {}", definition->version,
              full_name(*definition), other_source, source);
    }
  }
  entries_.push_back({std::move(definition), source});
}

op::Definition OperatorSet::find(std::string_view domain, std::string_view name,
                                 int64_t version) const {
  op::Definition newest;
  for (const auto& [definition, source] : entries_) {
    if (domain_of(*definition) == domain && definition->name == name &&
        definition->version <= version && (!newest || definition->version > newest->version)) {
      newest = definition;
    }
  }
  return newest;
}

std::string_view domain_of(const TenonOperator& definition) {
  const std::string_view domain = definition.domain;
  return domain == "ai.onnx" ? "" : domain;
}

std::string full_name(const TenonOperator& definition) {
  const std::string_view domain = domain_of(definition);
  return fmt::format("{}{}{}", domain, domain.empty() ? "" : "::", definition.name);
}

}  // namespace tenon::plugin
