#pragma once

#include "engine/file/container.h"
#include "graph/backend.h"

// A GPU's compiled kernels and tuned choices, in the disposable part of an engine file.

namespace tenon::file {

/// Appends a section of choices and one of all other blobs, unless it would be empty.
void write_blobs(std::span<const Blob> blobs, const std::string& key,
                 std::vector<NewSection>& sections);

/// The blobs of the intact sections that were made for `key`. They keep the file's memory.
std::vector<Blob> read_blobs(const Container& container, std::string_view key);

}  // namespace tenon::file
