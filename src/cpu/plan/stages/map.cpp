#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {
namespace {

class MapStage final : public Stage {
 public:
  MapStage(const Extent& extent, Epilogue epilogue, const Machine& machine)
      : epilogue_(std::move(epilogue)) {
    name = "map";
    mixing = Mixing::none;
    input = output = extent;
    output.dtype = epilogue_.dtype();
    reads = epilogue_.reads();
    cycles = epilogue_.cycles_per_vector() *
             static_cast<double>(extent.height * extent.row_size()) / machine.lanes;
  }

  void run(const Frame& frame, const Region& region, const Image& in,
           const Image& out) const override {
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      const int64_t pixel = first_pixel(region.image, y);
      epilogue_.apply(frame, {pixel, pixel + output.width}, region.channels,
                      {in.at(y, region.channels.begin), in.pixel_stride, 1},
                      out.at(y, region.channels.begin), out.pixel_stride);
    }
  }

 private:
  Epilogue epilogue_;
};

}  // namespace

StagePointer map_stage(const Extent& extent, Epilogue epilogue, const Machine& machine) {
  return std::make_shared<MapStage>(extent, std::move(epilogue), machine);
}

}  // namespace tenon::cpu
