#include <tenon/op.h>
using namespace tenon::op;

/// MNN's Interp. resizeType is 1 for nearest by floor, 2 for bilinear, 4 for nearest by rounding.
struct Interp {
  static constexpr Layout kLayout = Layout::channels_last;
  enum : int64_t { kUnset, kAlignCorners, kHalfPixel, kPytorch, kAsymmetric, kTensorflow };
  int64_t type, ctm, height, width;
  float height_scale, width_scale;

  explicit Interp(const Attributes& a) : type(a.integer("resizeType")), ctm(a.integer("ctm", 0)) {
    if (type != 1 && type != 2 && type != 4) decline("resizeType must be 1, 2 or 4");
    if (ctm < kUnset || ctm > kTensorflow) decline("ctm must be from 0 to 5");
    if (ctm == kUnset && type != 1 && a.flag("halfPixelCenters")) ctm = kHalfPixel;
    if (ctm == kUnset) ctm = a.flag("alignCorners") ? kAlignCorners : kAsymmetric;
    height = a.integer("outputHeight", 0), height_scale = a.real("heightScale", 0);
    width = a.integer("outputWidth", 0), width_scale = a.real("widthScale", 0);
  }

  Shape<4> shape(Shape<4> x) const {
    if (height != 0 && width != 0) return {x[0], x[1], height, width};
    return {x[0], x[1], scaled(x[2], height_scale), scaled(x[3], width_scale)};
  }

  /// Where an output lies in the input. Dividing last keeps a whole number exact.
  TENON_PORTABLE float source(float index, float from, float to) const {
    if (to == 1 && (ctm == kAlignCorners || ctm == kPytorch)) return 0;
    if (ctm == kAlignCorners) return index * (from - 1) / (to - 1);
    if (ctm == kAsymmetric) return index * from / to;
    return (index + 0.5F) * from / to - (ctm == kTensorflow ? 0 : 0.5F);
  }

  TENON_PORTABLE Taps<2> taps(int /*axis*/, int64_t index, int64_t from, int64_t to) const {
    const float place = source(index, from, to) + (type == 4 ? 0.499F : 0);
    const int64_t below = std::floor(place);
    const float fraction = type == 2 ? place - below : 0;
    return {Tap{below, 1 - fraction}, Tap{below + 1, fraction}};
  }
};
TENON_KERNEL("com.example", "Interp", Interp);
