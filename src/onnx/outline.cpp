#include "onnx/outline.h"

#include <array>
#include <optional>

#include "base/fail.h"

namespace tenon::importer {
namespace {

/// The messages of onnx.proto that lie on a way from the model to a tensor.
enum class Message : uint8_t { model, graph, node, attribute, tensor };

struct Nesting {
  Message parent;
  uint64_t field;
  Message child;
};

constexpr auto kNestings = std::to_array<Nesting>({
    {Message::model, 7, Message::graph},
    {Message::graph, 1, Message::node},
    {Message::graph, 5, Message::tensor},
    {Message::node, 5, Message::attribute},
    {Message::attribute, 5, Message::tensor},
});

constexpr uint64_t kIrVersionField = 1;
constexpr uint64_t kRawDataField = 9;
constexpr uint64_t kExternalDataField = 13;

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

/// Smaller fields are copied unread: they cost less than a read of their own.
constexpr uint64_t kLargeField = 4096;

std::optional<Message> child_of(Message parent, uint64_t field) {
  for (const Nesting& nesting : kNestings) {
    if (nesting.parent == parent && nesting.field == field) return nesting.child;
  }
  return std::nullopt;
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}

std::string delimited(uint64_t field, std::string_view payload) {
  return varint(field << 3U | kDelimited).append(varint(payload.size())).append(payload);
}

std::string external_entry(std::string_view key, uint64_t value) {
  return delimited(kExternalDataField, delimited(1, key) + delimited(2, std::to_string(value)));
}

/// Walks protobuf's wire format, reading only what it keeps.
class Outliner {
 public:
  explicit Outliner(const Source& source) : source_(source) {}

  /// Outlines the message from the current position to `end`.
  std::string outline(Message message, uint64_t end) {
    std::string kept;
    while (position_ < end) {
      const uint64_t start = position_;
      const uint64_t tag = read_varint();
      const uint64_t field = tag >> 3U;
      if (message == Message::model && tag == kIrVersionField << 3U) looks_like_model_ = true;
      const uint64_t length = read_length(tag);
      if (position_ > end || length > end - position_) fail_overrun(message, length);

      const bool large = length >= kLargeField;
      const std::optional<Message> child = child_of(message, field);
      if (large && child) {
        kept += delimited(field, outline(*child, position_ + length));
      } else if (large && message == Message::tensor && field == kRawDataField) {
        kept += external_entry(kEmbeddedKey, 1) + external_entry("offset", position_) +
                external_entry("length", length);
        position_ += length;
      } else {
        position_ += length;
        kept += view(start, position_ - start);
      }
    }
    return kept;
  }

 private:
  /// The range must lie inside the source. The result lasts until the next call.
  std::string_view view(uint64_t offset, uint64_t length) {
    if (offset < window_start_ || offset + length > window_start_ + window_.size()) {
      window_start_ = offset;
      window_ = source_.peek(offset, std::max(length, 2 * kLargeField));
    }
    return std::string_view(window_).substr(offset - window_start_, length);
  }

  uint64_t read_varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      if (position_ == source_.size()) fail_overrun(Message::model, 1);
      const auto byte = static_cast<uint8_t>(view(position_++, 1).front());
      value |= static_cast<uint64_t>(byte & 0x7FU) << shift;
      if (byte < 0x80) return value;
    }
    fail_malformed();
  }

  /// Reads on to the field's payload, and gives its length.
  uint64_t read_length(uint64_t tag) {
    if (tag >> 3U == 0) fail_malformed();
    switch (tag & 7U) {
      case kVarint: read_varint(); return 0;
      case kFixed64: return 8;
      case kDelimited: return read_varint();
      case kFixed32: return 4;
      default: fail_malformed();
    }
  }

  [[noreturn]] void fail_overrun(Message message, uint64_t length) const {
    if (message != Message::model || !looks_like_model_) fail_malformed();
    invalid("{} is cut short: it has {} bytes, but needs at least {}. Download or export it again.",
            source_.name(), source_.size(), position_ + length);
  }

  [[noreturn]] void fail_malformed() const {
    if (!looks_like_model_) invalid("{} is not an ONNX model", source_.name());
    invalid("{} is damaged near byte {}, or is not an ONNX model", source_.name(), position_);
  }

  const Source& source_;
  uint64_t position_ = 0;
  bool looks_like_model_ = false;
  std::string window_;
  uint64_t window_start_ = 0;
};

}  // namespace

std::string outline_of(const Source& source) {
  return Outliner(source).outline(Message::model, source.size());
}

}  // namespace tenon::importer
