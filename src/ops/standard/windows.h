#pragma once

#include "ops/context.h"

/// What convolutions and pools share: their attributes, and the way to channels last and back.
namespace tenon::ops {

using Windows = std::vector<prim::Window>;

enum class AutoPad : uint8_t { none, valid, same_upper, same_lower };

AutoPad auto_pad_of(const Context& node);
inline bool is_same(AutoPad mode) {
  return mode == AutoPad::same_upper || mode == AutoPad::same_lower;
}

/// An attribute with `count` values, none below `least`, which is also the default.
Integers per_axis(const Context& node, std::string_view name, size_t count, int64_t least);

/// Windows of these sizes, with the node's strides, dilations and explicit pads.
Windows explicit_windows(const Context& node, Array image, const Integers& sizes);
/// As `explicit_windows`, with the pads that "auto_pad" asks for.
Windows padded_windows(const Context& node, Array image, const Integers& sizes);
/// Shares `total` out. The odd one goes after for `same_upper`, and otherwise before.
void share_padding(prim::Window& window, const Dim& total, AutoPad mode);

/// int64 [count, window.size]: where each tap of each window lies along the unpadded axis.
Array tap_positions(Builder& builder, const prim::Window& window, const Dim& count);
/// How many windows fit along an axis of this size.
Dim window_count(const prim::Window& window, const Dim& size);

/// Back ends see a 1-D signal as an image of height 1. These give such an axis to a list of
/// windows, and to a tensor [batch or out, channels, length]; others are left as they are.
Windows with_height(Windows windows);
Array with_height(Array x);

Array to_channels_last(Array image);
/// Undoes `to_channels_last`, for an image that had this rank.
Array to_channels_first(Array image, int rank);

}  // namespace tenon::ops
