#pragma once

#include "onnx/source.h"

namespace tenon::importer {

/// Throws if Git LFS left a pointer where the file should be.
void refuse_lfs_pointer(const Source& source);

/// Throws, saying what it is instead, if the source is empty or starts as no model does.
void refuse_foreign(const Source& source);

}  // namespace tenon::importer
