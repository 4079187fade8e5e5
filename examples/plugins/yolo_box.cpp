// Decodes one head of an anchor-based YOLO (v5, v7) into the boxes that pass a threshold.
//
//   inputs      the head [batch, anchors * (5 + classes), height, width], and as a weight the
//               anchors [anchors, 2], which are widths and heights in cells
//   attributes  stride: the pixels per cell; threshold: the least score, 0.25 by default
//   outputs     boxes [found, 5]: left, top, right, bottom, score; labels [found, 2]: image, class

#include <tenon/op.h>

namespace {

using namespace tenon::op;
using tenon::DType;

float sigmoid(float x) {
  return 1 / (1 + std::exp(-x));
}

class YoloBox {
 public:
  static void validate(const Node& node, const Signature& signature) {
    require(node.input_count() == 2 && node.constant(1), "it takes a head and constant anchors");
    const Type head = node.input(0);
    const Tensor anchors = *node.constant(1);
    if (head.dtype != DType::f32 || anchors.dtype() != DType::f32) decline("it takes only float32");
    require(head.rank() == 4, "the head must have 4 dimensions");
    require(anchors.rank() == 2 && anchors.size(0) > 0 && anchors.size(1) == 2,
            "the anchors must have the shape [count, 2]");
    const int64_t count = anchors.size(0);
    const int64_t channels = head.shape[1].known().value_or(count * (kFields + 1));
    require(channels % count == 0 && channels / count > kFields,
            "the head must have anchors * (5 + classes) channels");
    require(node.real("stride") > 0, "the stride must be positive");
    const float threshold = node.real("threshold", kThreshold);
    require(threshold > 0 && threshold < 1, "the threshold must lie between 0 and 1");

    // As the convolution before it writes it, with each cell's numbers side by side.
    signature.set_input_layout(0, Layout::channels_last);
    const Dim found = node.sized_by_run(head.shape[0] * head.shape[2] * head.shape[3] * count);
    signature.add_output({DType::f32, {found, 5}});
    signature.add_output({DType::i64, {found, 2}});
  }

  explicit YoloBox(const Node& node)
      : stride_(node.real("stride")), threshold_(node.real("threshold", kThreshold)) {
    for (const float cells : node.constant(1)->values<const float>()) {
      anchor_pixels_.push_back(cells * stride_);
    }
  }

  YoloBox(const Node& node, Reader& state) {
    state.read(stride_);
    state.read(threshold_);
    state.read(anchor_pixels_);
    require(std::ssize(anchor_pixels_) == node.constant(1)->size(), "its state is damaged");
  }

  void save(const Writer& state) const {
    state.write(stride_);
    state.write(threshold_);
    state.write(anchor_pixels_);
  }

  void configure(const Tensors& tensors, Configuration& configuration) const {
    configuration.workspace_bytes = tensors.output(0).size(0) * int64_t{sizeof(Hit)};
  }

  void run(const Run& run) const {
    const Tensor head = run.input(0);
    const std::span<const float> numbers = head.values<const float>();
    const int64_t anchors = std::ssize(anchor_pixels_) / 2;
    const int64_t fields = head.size(1) / anchors;
    const std::span<const Hit> hits = find_hits(numbers, fields, run.workspace<Hit>());

    const auto boxes = run.allocate(0, {std::ssize(hits), 5}).view<float, 2>();
    const auto labels = run.allocate(1, {std::ssize(hits), 2}).view<int64_t, 2>();
    for (int64_t index = 0; index < std::ssize(hits); ++index) {
      const auto [candidate, label, score] = hits[index];
      const float* raw = &numbers[candidate * fields];
      const int64_t cell = candidate / anchors;
      const std::array place{cell % head.size(3), cell / head.size(3) % head.size(2)};
      for (int axis = 0; axis < 2; ++axis) {
        const float centre = (2 * sigmoid(raw[axis]) - 0.5F + place[axis]) * stride_;
        const float growth = 2 * sigmoid(raw[2 + axis]);
        const float size = growth * growth * anchor_pixels_[candidate % anchors * 2 + axis];
        boxes(index, axis) = centre - size / 2;
        boxes(index, 2 + axis) = centre + size / 2;
      }
      boxes(index, 4) = score;
      labels(index, 0) = cell / (head.size(2) * head.size(3));
      labels(index, 1) = label;
    }
  }

 private:
  /// x, y, width, height and objectness come before the classes.
  static constexpr int64_t kFields = 5;
  static constexpr float kThreshold = 0.25F;

  struct Hit {
    int64_t candidate;
    int64_t label;
    float score;
  };

  std::span<const Hit> find_hits(std::span<const float> numbers, int64_t fields, Hit* hits) const {
    // A score is at most its objectness, so most candidates fail one comparison of raw numbers.
    const float least_objectness = std::log(threshold_ / (1 - threshold_));
    size_t count = 0;
    for (int64_t candidate = 0; candidate * fields < std::ssize(numbers); ++candidate) {
      const float* raw = &numbers[candidate * fields];
      if (raw[4] < least_objectness) continue;
      const float* best = std::max_element(raw + kFields, raw + fields);
      const float score = sigmoid(raw[4]) * sigmoid(*best);
      if (score >= threshold_) hits[count++] = {candidate, best - raw - kFields, score};
    }
    return {hits, count};
  }

  float stride_ = 0;
  float threshold_ = 0;
  std::vector<float> anchor_pixels_;
};

TENON_NATIVE("com.example", "YoloBox", YoloBox);

}  // namespace
