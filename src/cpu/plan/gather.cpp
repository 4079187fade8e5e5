#include <cstring>

#include "base/fail.h"
#include "cpu/plan/lines.h"
#include "cpu/plan/partition.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

/// `table` is [outer, length, inner], and `output` is [outer, indices, inner].
struct Lookup {
  View table;
  View indices;
  View output;
  int axis = 0;

  /// Slices have `kBytes` bytes unless that is 0. A constant size spares short ones a call.
  template <class Index, size_t kBytes>
  void run(int64_t outer, Interval part, const Frame& frame) const {
    const auto element_bytes = static_cast<int64_t>(size_of(table.dtype));
    const int64_t length = table.shape[1];
    const size_t bytes = kBytes > 0 ? kBytes : table.shape[2] * element_bytes;
    const int64_t from_stride = table.strides[1] * element_bytes;
    const int64_t to_stride = output.strides[1] * element_bytes;
    const auto* from = frame.at<const std::byte>(table) + outer * table.strides[0] * element_bytes;
    auto* to = frame.at<std::byte>(output) + outer * output.strides[0] * element_bytes;
    const auto* positions = frame.at<const Index>(indices);
    for (int64_t i = part.begin; i < part.end; ++i) {
      const int64_t index = positions[i];
      if (index < -length || index >= length) {
        invalid("index {} is out of range for axis {}, which has {} elements", index, axis, length);
      }
      std::memcpy(to + i * to_stride, from + (index < 0 ? index + length : index) * from_stride,
                  bytes);
    }
  }
};

template <class Index>
auto lookup_for(size_t slice_bytes) {
  switch (slice_bytes) {
    case 4: return &Lookup::run<Index, 4>;
    case 8: return &Lookup::run<Index, 8>;
    case 16: return &Lookup::run<Index, 16>;
    default: return &Lookup::run<Index, 0>;
  }
}

}  // namespace

bool plan_node(Planner& planner, const Node& node, const prim::Gather& gather) {
  if (gather.kind != prim::Gather::Kind::slices) return false;
  const Lines lines(planner.shape(node.inputs[0]), {gather.axis, gather.axis + 1});
  const View table = planner.input(node.inputs[0], lines.layout);
  const View indices = planner.input(node.inputs[1], Layout::dense);
  const View output =
      planner.output(node.outputs[0], lines.inner > 1 ? lines.layout : Layout::dense);

  const Lookup lookup{lines.arrange(table), indices, lines.arrange(output), gather.axis};
  const size_t slice_bytes = lines.inner * size_of(table.dtype);
  const auto run = indices.dtype == DType::i32 ? lookup_for<int32_t>(slice_bytes)
                                               : lookup_for<int64_t>(slice_bytes);
  const int64_t cycles = output.bytes() / 8 + 3 * lines.outer * indices.size();
  const Partition partition(planner.machine(), lines.outer, indices.size(), 1,
                            static_cast<double>(cycles));
  planner.emit({.kernel = "gather",
                .reads = {table, indices},
                .writes = {output},
                .tasks = partition.tasks(),
                .run = [=](int64_t task, const Frame& frame) {
                  partition.for_each(task, [&](int64_t outer, Interval part) {
                    (lookup.*run)(outer, part, frame);
                  });
                }});
  return true;
}

}  // namespace tenon::cpu
