#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tenon/error.h"

namespace tenon {

/// The user's own notes in an engine file. Tenon gives them no meaning.
using Metadata = std::map<std::string, std::string, std::less<>>;

struct SectionInfo {
  /// "graph", "weights", "plugin_state", "pack_index", "pack", "kernels" or "choices".
  std::string kind;
  uint64_t offset = 0;
  uint64_t size = 0;
  /// For a cache, what it serves, such as "AVX2, build ..." or "sm_90 half, build ...". Empty for
  /// the promised part.
  std::string made_for;
  /// True for a cache that this build would ignore: on this machine's CPU, or on any GPU.
  bool stale = false;
};

struct EngineFileInfo {
  uint32_t format_version = 0;
  /// The release of Tenon that wrote the file.
  std::string release;
  std::vector<SectionInfo> sections;
  Metadata metadata;
};

/// Reads only the header of an engine file, so it is quick and needs no plugin. Empty if the file
/// is not an engine.
TENON_API std::optional<EngineFileInfo> read_engine_info(const std::filesystem::path& path);

}  // namespace tenon
