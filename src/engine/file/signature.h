#pragma once

#include <array>

#include "engine/file/image.h"

namespace tenon::file {

/// The first and the last two bytes show a transfer that took the file for text.
inline constexpr std::array<char, 8> kMagic{'\x89', 'T', 'E', 'N', 'O', 'N', '\r', '\n'};

/// Whether `bytes` start like an engine file, damaged or not.
bool is_engine(Bytes bytes);
/// Whether `bytes` start as every ONNX model that a common tool has written does.
bool is_like_onnx(Bytes bytes);
/// Throws "not an engine", and says what it is instead.
[[noreturn]] void refuse_as_engine(const Image& image);

}  // namespace tenon::file
