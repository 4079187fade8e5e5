#include "cuda/run/choices_file.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "cuda/driver/files.h"

namespace tenon::cuda {
namespace {

namespace fs = std::filesystem;

using Scopes = std::map<std::string, Choices, std::less<>>;

Scopes parse(std::string_view text) {
  Scopes scopes;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty()) continue;
    if (std::ranges::count(line, '\t') != 2) {
      invalid("line {} is not a tuned choice, which has three fields between tabs", number);
    }
    const size_t first = line.find('\t');
    const size_t second = line.rfind('\t');
    Choices& choices = scopes[std::string(line.substr(0, first))];
    choices[std::string(line.substr(first + 1, second - first - 1))] = line.substr(second + 1);
  }
  return scopes;
}

Scopes read(const fs::path& path) {
  if (std::error_code ignored; !exists(path, ignored)) return {};
  const std::optional<std::string> text = read_file(path);
  if (!text) invalid("the choices in {} cannot be read; give a regular file", name_of(path));
  return with_context([&] { return name_of(path); }, [&] { return parse(*text); });
}

}  // namespace

std::string format_choices(std::string_view scope, const Choices& choices) {
  std::string text;
  for (const auto& [problem, candidate] : choices) {
    text += fmt::format("{}\t{}\t{}\n", scope, problem, candidate);
  }
  return text;
}

Choices parse_choices(std::string_view scope, std::string_view text) {
  return parse(text)[std::string(scope)];
}

Choices read_choices(const fs::path& path, std::string_view scope) {
  return read(path)[std::string(scope)];
}

void update_choices(const fs::path& path, std::string_view scope, const Choices& choices) {
  Scopes scopes = read(path);
  for (const auto& [problem, candidate] : choices) scopes[std::string(scope)][problem] = candidate;
  std::string text;
  for (const auto& [name, entries] : scopes) text += format_choices(name, entries);

  std::error_code absent;
  const fs::path target = fs::canonical(path, absent);
  if (!replace_file(absent ? path : target, text)) {
    invalid("cannot save the choices to {}: {}", name_of(path), last_error());
  }
}

}  // namespace tenon::cuda
