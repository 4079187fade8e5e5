#include <tenon/op.h>
using namespace tenon::op;
/// MNN's Interp. resizeType is 1 for nearest by floor, 2 for bilinear, 4 for nearest by rounding.
struct Interp {
  static constexpr Layout kLayout = Layout::channels_last;
  enum : int64_t { kUnset, kAlignCorners, kHalfPixel, kPytorch, kAsymmetric, kTensorflow };
  int64_t type, ctm, height, width;
  float height_scale, width_scale, corner, half, shift;
  explicit Interp(const Attributes& a) : type(a.integer("resizeType")), ctm(a.integer("ctm", 0)) {
    if (type != 1 && type != 2 && type != 4) decline("resizeType must be 1, 2 or 4");
    if (ctm < kUnset || ctm > kTensorflow) decline("ctm must be from 0 to 5");
    if (ctm == kUnset && type != 1 && a.flag("halfPixelCenters")) ctm = kHalfPixel;
    corner = ctm == kAlignCorners || (ctm == kUnset && a.flag("alignCorners"));
    half = ctm == kHalfPixel || ctm == kPytorch || ctm == kTensorflow ? 0.5F : 0;
    shift = (type == 4 ? 0.499F : 0) - (ctm == kTensorflow ? 0 : half);
    height = a.integer("outputHeight", 0), height_scale = a.real("heightScale", 0);
    width = a.integer("outputWidth", 0), width_scale = a.real("widthScale", 0);
  }
  Shape<4> shape(Shape<4> x) const {
    require((x[2] * x[3]).known() != 0 && max(x[2], x[3]).known() < 1 << 24, "a side is 0 or huge");
    if (height != 0 && width != 0) return {x[0], x[1], height, width};
    return {x[0], x[1], scaled(x[2], height_scale), scaled(x[3], width_scale)};
  }
  TENON_PORTABLE float source(int index, float from, float to) const {
    const float step = (from - corner) / std::max(to - corner, 1.0F) * (to > (ctm == kPytorch));
    return std::min(std::max((index + half) * step + shift, 0.0F), from - 1);
  }
  TENON_PORTABLE static float mix(float a, float b, float t) { return a * (1 - t) + b * t; }
  TENON_PORTABLE auto elements(Position<4> at, auto image) const {
    const float y = source(at[2], image.size(2), at.size(2));
    const float x = source(at[3], image.size(3), at.size(3));
    const int top = y, left = x, bottom = top + (y > top), right = left + (x > left);
    return [=, linear = type == 2, down = y - top, across = x - left](int64_t channel) {
      const auto pixel = [&](int row, int column) { return image(at[0], channel, row, column); };
      const auto line = [&](int row) { return mix(pixel(row, left), pixel(row, right), across); };
      return linear ? mix(line(top), line(bottom), down) : pixel(top, left);
    };
  }
};
TENON_KERNEL("com.example", "Interp", Interp);
