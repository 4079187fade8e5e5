#pragma once

#include "engine/file/container.h"
#include "graph/backend.h"

// The disposable part of an engine file.

namespace tenon::file {

/// Appends the back end's packs and their index. A pack is kept if it is made from a tensor in
/// `sections`, or from a pack that is kept.
void write_packs(Backend& backend, std::vector<NewSection>& sections);

/// Offers the back end the packs that were made for it. None is read before it is wanted.
void read_packs(const Container& container, Backend& backend);

}  // namespace tenon::file
