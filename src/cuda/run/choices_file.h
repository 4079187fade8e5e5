#pragma once

#include <filesystem>

#include "cuda/plan/planner.h"

// A choices file has one line for each problem, sorted, with three fields between tabs: what the
// choice was made for, such as "sm_90 half"; the problem; and the candidate.

namespace tenon::cuda {

/// The lines of one `scope`.
std::string format_choices(std::string_view scope, const Choices& choices);
/// The choices of one `scope`. Throws `InvalidError` for a line of another form.
Choices parse_choices(std::string_view scope, std::string_view text);

/// None if there is no such file.
Choices read_choices(const std::filesystem::path& path, std::string_view scope);
/// Adds to the file or replaces in it, and keeps its other lines.
void update_choices(const std::filesystem::path& path, std::string_view scope,
                    const Choices& choices);

}  // namespace tenon::cuda
