#include "cuda/driver/headers.h"

#include <algorithm>

namespace tenon::cuda {
namespace {

void add_includes(std::string_view text, std::span<const Header> headers,
                  std::vector<Header>& found) {
  constexpr std::string_view kDirective = "#include \"";
  for (size_t start = 0; (start = text.find(kDirective)) != std::string_view::npos;) {
    text.remove_prefix(start + kDirective.size());
    const std::string_view name = text.substr(0, text.find('"'));
    const auto is_named = [&](const Header& header) { return header.name == name; };
    const auto header = std::ranges::find_if(headers, is_named);
    if (header == headers.end() || std::ranges::any_of(found, is_named)) continue;
    found.push_back(*header);
    add_includes(header->text, headers, found);
  }
}

}  // namespace

std::vector<Header> included_by(std::string_view source, std::span<const Header> headers) {
  std::vector<Header> found;
  add_includes(source, headers, found);
  return found;
}

}  // namespace tenon::cuda
