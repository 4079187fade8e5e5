#pragma once

#include <string>
#include <string_view>

#include "onnx/source.h"

namespace tenon::importer {

/// In an outline, a tensor whose `external_data` has this key has its elements in the model's own
/// source, at the entries "offset" and "length".
inline constexpr std::string_view kEmbeddedKey = "tenon.embedded";

/// The serialised model, with each large tensor's elements replaced by where they lie. Protobuf
/// would copy them into strings, a small page at a time; this way each is read once, straight into
/// aligned memory. Throws if the source is cut short or is no protobuf message.
std::string outline_of(const Source& source);

}  // namespace tenon::importer
