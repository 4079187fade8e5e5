#include "cpu/kernels/copy.h"
#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {
namespace {

class UpsampleStage final : public Stage {
 public:
  UpsampleStage(const Extent& extent, std::vector<View> parts, const Machine& machine) {
    name = "upsample";
    output = extent;
    reads = std::move(parts);
    // For the cost of reading them, the parts count as one image of the output's height.
    int64_t elements = 0;
    for (const View& part : reads) elements += part.shape[1] * part.shape[3] * part.shape[5];
    input = {output.height, 1, divide_up(elements, output.height)};
    cycles = 2 * static_cast<double>(output.height * output.row_size()) / machine.lanes;
  }

  void run(const Frame& frame, const Region& region, const Image& /*in*/,
           const Image& out) const override {
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      float* to = out.row<float>(y);
      for (const View& part : reads) {
        const int64_t across = part.shape[4];
        kernels_.copy({.from = frame.at<const float>(part) + region.image * part.strides[0] +
                               y / part.shape[2] * part.strides[1],
                       .to = to,
                       .planes = {across, 0, out.pixel_stride},
                       .rows = {part.shape[3], part.strides[3], across * out.pixel_stride},
                       .columns = {part.shape[5], 1, 1}});
        to += part.shape[5];
      }
    }
  }

 private:
  CopyKernels kernels_ = copy_kernels();
};

}  // namespace

StagePointer upsample_stage(const Extent& extent, std::vector<View> parts, const Machine& machine) {
  return std::make_shared<UpsampleStage>(extent, std::move(parts), machine);
}

}  // namespace tenon::cpu
