#pragma once

#include "engine/file/container.h"
#include "graph/backend.h"

// Packed weights, in the disposable part of an engine file.

namespace tenon::file {

/// Appends the packs and their index. A pack is kept if it is made from a tensor in
/// `sections`, or from a pack that is kept.
void write_packs(std::span<const PackedWeights> packs, const std::string& key,
                 std::vector<NewSection>& sections);

struct StoredPack {
  PackedWeights pack;
  /// Reads all of its contents, which nothing has done before.
  std::function<bool()> is_intact;
};

/// The packs that were made for `key`.
std::vector<StoredPack> read_packs(const Container& container, std::string_view key);

}  // namespace tenon::file
