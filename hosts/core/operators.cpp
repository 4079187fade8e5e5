#include "core/operators.h"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "base/fail.h"
#include "plugin/operator_set.h"

namespace tenon::hosts {
namespace {

Operator parse_name(std::string_view text) {
  Operator named;
  std::string_view rest = text;
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos) {
    const auto [end, error] = std::from_chars(rest.begin() + at + 1, rest.end(), named.version);
    if (error != std::errc() || end != rest.end() || named.version < 1) {
      invalid("the version in '{}' must be a positive integer", text);
    }
    rest = rest.substr(0, at);
  }
  if (const size_t colons = rest.rfind("::"); colons != std::string_view::npos) {
    named.domain = rest.substr(0, colons);
    rest = rest.substr(colons + 2);
  }
  if (rest.empty()) invalid("'{}' has no name", text);
  named.name = rest;
  return named;
}

std::vector<std::string> names_of(const std::vector<Operator>& operators) {
  std::vector<std::string> names(operators.size());
  std::ranges::transform(operators, names.begin(),
                         [](const Operator& each) { return to_string(each); });
  return names;
}

void rename(std::vector<Operator>& operators, std::string_view renames) {
  const std::vector<std::string> names = names_of(operators);
  std::istringstream words{std::string(renames)};
  for (std::string word; words >> word;) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) invalid("the rename '{}' must have the form old=new", word);
    const auto found = std::ranges::find(names, to_string(parse_name(word.substr(0, equals))));
    if (found == names.end()) {
      invalid("the rename '{}' names none of the plugin's operators: {}", word,
              fmt::join(names, ", "));
    }
    Operator& exposed = operators[found - names.begin()];
    Operator renamed = parse_name(std::string_view(word).substr(equals + 1));
    renamed.definition = exposed.definition;
    exposed = std::move(renamed);
  }
}

}  // namespace

std::string to_string(const Operator& exposed) {
  return fmt::format("{}{}{}{}", exposed.domain, exposed.domain.empty() ? "" : "::", exposed.name,
                     exposed.version == 1 ? "" : fmt::format("@{}", exposed.version));
}

std::vector<Operator> expose(const TenonPlugin& plugin, std::string_view renames) {
  std::vector<op::Definition> definitions;
  for (const TenonOperator* definition : std::span(plugin.operators, plugin.operator_count)) {
    // Without an owner, since they last while their library is loaded.
    definitions.emplace_back(std::shared_ptr<void>(), definition);
  }
  const plugin::OperatorSet checked({}, definitions);

  std::vector<Operator> operators;
  for (const auto& [definition, source] : checked.entries()) {
    operators.push_back({std::string(plugin::domain_of(*definition)), definition->name,
                         definition->version, definition});
  }
  rename(operators, renames);

  std::vector<std::string> names = names_of(operators);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    invalid("after the renames, two operators are called {}", *twice);
  }
  return operators;
}

}  // namespace tenon::hosts
