#include <array>
#include <iterator>

#include "base/memory.h"
#include "cpu/plan/chain.h"

namespace tenon::cpu {
namespace {

/// Where the images of a view [batch, height, width, channels] lie.
class Images {
 public:
  Images(const View& view, int64_t pixel_stride)
      : buffer_(view.buffer),
        offset_(view.offset),
        strides_{.row_stride = view.strides[1],
                 .pixel_stride = pixel_stride,
                 .channel_stride = view.shape[3] > 1 ? view.strides[3] : 1,
                 .image_stride = view.strides[0],
                 .element_bytes = static_cast<int64_t>(size_of(view.dtype))} {}

  Image at(const Frame& frame, int64_t number) const {
    Image image = strides_;
    image.data =
        frame.buffers[buffer_] + (offset_ + number * image.image_stride) * image.element_bytes;
    return image;
  }

 private:
  BufferId buffer_;
  int64_t offset_;
  Image strides_;
};

struct Ring {
  int64_t offset;
  int64_t rows;
  /// All of the image's, or as many as a task has.
  int64_t channels;
};

/// One task's way through a chain.
class Pipeline {
 public:
  Pipeline(const Chain& chain, std::span<const Ring> rings, const Frame& frame,
           const Region& region, Image in, Image out)
      : stages_(chain.stages),
        frame_(frame),
        image_(region.image),
        cut_(cutting_stage(stages_)),
        channels_(region.channels) {
    images_[0] = in;
    images_[stages_.size()] = out;
    Interval rows = region.rows;
    for (size_t i = stages_.size(); i-- > 0;) {
      remaining_[i] = rows;
      if (i == 0) break;
      if (!rows.empty()) rows = stages_[i]->input_rows(rows);
      const Extent& extent = stages_[i]->input;
      const Ring& ring = rings[i - 1];
      images_[i] = {frame.scratch + ring.offset - channels(i - 1).begin * extent.element_bytes(),
                    extent.width * ring.channels,
                    ring.channels,
                    1,
                    rows.begin,
                    ring.rows,
                    0,
                    extent.element_bytes()};
    }
  }

  /// Has stage `i` compute its rows before `end`. Its bands start at multiples of `band_rows` from
  /// the ring's first row, so none wraps around.
  void advance(size_t i, int64_t end) {
    const Stage& stage = *stages_[i];
    Interval& remaining = remaining_[i];
    while (remaining.begin < std::min(end, remaining.end)) {
      const Interval band{remaining.begin,
                          std::min(remaining.begin + stage.band_rows, remaining.end)};
      if (i > 0) advance(i - 1, stage.input_rows(band).end);
      stage.run(frame_, {image_, band, channels(i)}, images_[i], images_[i + 1]);
      remaining.begin = band.end;
    }
  }

 private:
  Interval channels(size_t i) const {
    return i < cut_ ? Interval{0, stages_[i]->output.channels} : channels_;
  }

  std::span<const StagePointer> stages_;
  const Frame& frame_;
  int64_t image_;
  size_t cut_;
  Interval channels_;
  /// Before each stage, and after the last.
  std::array<Image, kLongestChain + 1> images_;
  std::array<Interval, kLongestChain> remaining_;
};

Interval channels_of_part(const Chain& chain, int64_t part) {
  const Stage& cut = *chain.stages[cutting_stage(chain.stages)];
  return cut.channels_of(part_of(cut.channel_blocks(), chain.channel_parts, part));
}

}  // namespace

Region Chain::region(int64_t task) const {
  const Stage& last = *stages.back();
  const int64_t band = task / channel_parts;
  const Interval images = part_of(batch, divide_up(batch, joined_images(stages)), band / row_parts);
  return {images.begin, part_of(last.output.height, row_parts, band % row_parts, last.row_grain),
          channels_of_part(*this, task % channel_parts), images.size()};
}

int64_t ring_rows(const Stage& producer, const Stage& consumer) {
  // What a band of the consumer needs, wherever it starts, and the most that the producer runs
  // ahead.
  const int64_t needed = consumer.vertical.inputs({0, consumer.band_rows}).size();
  return round_up(std::min(needed + producer.band_rows - 1, producer.output.height),
                  producer.band_rows);
}

Step chain_step(Chain chain, View in, View out) {
  const Images sources(in, in.strides[2]);
  const Images targets(out, row_stride(out));
  Step step{.tasks = chain.tasks(), .overwritable = chain.stages.back()->overwritable};
  step.reads.push_back(std::move(in));
  step.writes.push_back(std::move(out));
  for (const StagePointer& stage : chain.stages) {
    step.kernel += (step.kernel.empty() ? "" : "+") + stage->name;
    step.reads.insert(step.reads.end(), stage->reads.begin(), stage->reads.end());
    step.origins.insert(step.origins.end(), std::move_iterator(stage->origins.begin()),
                        std::move_iterator(stage->origins.end()));
    step.flops += stage->flops * static_cast<double>(chain.batch);
    step.weight_bytes += stage->weight_bytes;
    step.scratch_bytes = std::max(step.scratch_bytes, round_up(stage->scratch_bytes, kCacheLine));
  }
  int64_t most_channels = 0;
  for (int64_t part = 0; part < chain.channel_parts; ++part)
    most_channels = std::max(most_channels, channels_of_part(chain, part).size());
  std::vector<Ring> rings;
  for (size_t i = 1; i < chain.stages.size(); ++i) {
    Extent held = chain.stages[i]->input;
    held.height = ring_rows(*chain.stages[i - 1], *chain.stages[i]);
    if (i > cutting_stage(chain.stages)) held.channels = most_channels;
    rings.push_back({step.scratch_bytes, held.height, held.channels});
    step.scratch_bytes += round_up(held.height * held.row_bytes(), kCacheLine);
  }

  step.run = [chain = std::move(chain), rings = std::move(rings), sources, targets](
                 int64_t task, const Frame& frame) {
    const Region region = chain.region(task);
    const Image source = sources.at(frame, region.image);
    const Image target = targets.at(frame, region.image);
    if (rings.empty()) {
      chain.stages[0]->run(frame, region, source, target);
    } else {
      Pipeline(chain, rings, frame, region, source, target).advance(rings.size(), region.rows.end);
    }
  };
  return step;
}

}  // namespace tenon::cpu
