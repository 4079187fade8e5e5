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

/// x, y, width, height and objectness come before the classes.
constexpr int64_t kFields = 5;

TENON_PORTABLE float sigmoid(float x) {
  return 1 / (1 + std::exp(-x));
}

struct Hit {
  int64_t candidate;
  int64_t label;
  float score;
};

/// The arithmetic of one run, for either device. A candidate is one anchor of one cell.
struct Decoder {
  const float* numbers;
  int64_t candidates, fields, anchors, height, width;
  float stride, threshold, least_objectness;

  TENON_PORTABLE bool passes(int64_t candidate, Hit& hit) const {
    const float* raw = &numbers[candidate * fields];
    // A score is at most its objectness, so most candidates fail one comparison of raw numbers.
    if (raw[4] < least_objectness) return false;
    int64_t best = kFields;
    for (int64_t field = kFields + 1; field < fields; ++field) {
      if (raw[field] > raw[best]) best = field;
    }
    hit = {candidate, best - kFields, sigmoid(raw[4]) * sigmoid(raw[best])};
    return hit.score >= threshold;
  }

  /// `sizes` are the anchors', in units of `pixels`.
  TENON_PORTABLE void write(const Hit& hit, const float* sizes, float pixels, float* box,
                            int64_t* label) const {
    const float* raw = &numbers[hit.candidate * fields];
    const int64_t cell = hit.candidate / anchors;
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t place = axis == 0 ? cell % width : cell / width % height;
      const float centre = (2 * sigmoid(raw[axis]) - 0.5F + place) * stride;
      const float growth = 2 * sigmoid(raw[2 + axis]);
      const float size = growth * growth * sizes[hit.candidate % anchors * 2 + axis] * pixels;
      box[axis] = centre - size / 2;
      box[2 + axis] = centre + size / 2;
    }
    box[4] = hit.score;
    label[0] = cell / (height * width);
    label[1] = hit.label;
  }
};

#ifdef __CUDACC__
using Count = unsigned long long;

__global__ void find_hits(Decoder decoder, Hit* hits, Count* count) {
  const int64_t candidate = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  Hit hit;
  if (candidate < decoder.candidates && decoder.passes(candidate, hit))
    hits[atomicAdd(count, 1)] = hit;
}

/// Hits were found in any order, so each counts those that come before it.
__global__ void write_hits(Decoder decoder, const Hit* hits, int64_t count, const float* anchors,
                           float* boxes, int64_t* labels) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= count) return;
  int64_t row = 0;
  for (int64_t other = 0; other < count; ++other)
    row += hits[other].candidate < hits[index].candidate;
  decoder.write(hits[index], anchors, decoder.stride, boxes + 5 * row, labels + 2 * row);
}
#endif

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
    // The hits, and then the GPU's count of them.
    configuration.workspace_bytes = (tensors.output(0).size(0) + 1) * int64_t{sizeof(Hit)};
  }

  void run(const Run& run) const {
    const Decoder decoder = decoder_for(run);
    auto* hits = run.workspace<Hit>();
    int64_t count = 0;
    for (int64_t candidate = 0; candidate < decoder.candidates; ++candidate) {
      if (decoder.passes(candidate, hits[count])) ++count;
    }
    const auto boxes = run.allocate(0, {count, 5}).values<float>();
    const auto labels = run.allocate(1, {count, 2}).values<int64_t>();
    for (int64_t row = 0; row < count; ++row) {
      decoder.write(hits[row], anchor_pixels_.data(), 1, &boxes[5 * row], &labels[2 * row]);
    }
  }

#ifdef __CUDACC__
  /// It has to wait for the count before it can size its outputs.
  void run_cuda(const Run& run) const {
    constexpr int kThreads = 256;
    const auto stream = static_cast<cudaStream_t>(run.stream());
    const Decoder decoder = decoder_for(run);
    auto* hits = run.workspace<Hit>();
    auto* counter = reinterpret_cast<Count*>(hits + decoder.candidates);
    int64_t count = 0;
    cudaMemsetAsync(counter, 0, sizeof count, stream);
    find_hits<<<decoder.candidates / kThreads + 1, kThreads, 0, stream>>>(decoder, hits, counter);
    cudaMemcpyAsync(&count, counter, sizeof count, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);

    const auto boxes = run.allocate(0, {count, 5}).values<float>();
    const auto labels = run.allocate(1, {count, 2}).values<int64_t>();
    write_hits<<<count / kThreads + 1, kThreads, 0, stream>>>(
        decoder, hits, count, run.input(1).values<const float>().data(), boxes.data(),
        labels.data());
    const cudaError_t status = cudaGetLastError();
    require(status == cudaSuccess, cudaGetErrorString(status));
  }
#endif

 private:
  static constexpr float kThreshold = 0.25F;

  Decoder decoder_for(const Run& run) const {
    const Tensor head = run.input(0);
    const int64_t anchors = std::ssize(anchor_pixels_) / 2;
    return {.numbers = head.values<const float>().data(),
            .candidates = head.size(0) * head.size(2) * head.size(3) * anchors,
            .fields = head.size(1) / anchors,
            .anchors = anchors,
            .height = head.size(2),
            .width = head.size(3),
            .stride = stride_,
            .threshold = threshold_,
            .least_objectness = std::log(threshold_ / (1 - threshold_))};
  }

  float stride_ = 0;
  float threshold_ = 0;
  std::vector<float> anchor_pixels_;
};

TENON_NATIVE("com.example", "YoloBox", YoloBox);

}  // namespace
