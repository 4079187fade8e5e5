#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

// The steps before and after a network, which `load` makes a part of its graph.

namespace tenon {

/// Replaces an input by an image of any size: uint8 [height, width, 3], named "rgb_image" or
/// "bgr_image". The model's input may have its channels first or last, and be colour or grey. A
/// float input gets (pixel / 255 * range - mean) / deviation, and an integer input the pixels.
struct ImageInput {
  /// How an image gets the model's size: "stretch"; "crop", which keeps its centre; or "letterbox",
  /// which keeps all of it and pads.
  std::string fit = "stretch";
  /// The size, where the model leaves it free. One that is 0 follows from the image.
  int64_t width = 0;
  int64_t height = 0;
  /// For "crop": the part that is kept of the largest window with the right proportions.
  float crop = 1;
  /// For "letterbox": the grey of the padding.
  int fill = 114;
  /// If not 0, sides that the model leaves free are multiples of this, and a letterbox pads no
  /// further than to the next one.
  int64_t stride = 0;
  /// Whether shrinking averages all pixels, as in Pillow, or samples them, as in OpenCV. By default
  /// only a letterbox samples.
  std::optional<bool> antialias;

  /// The order of the caller's channels, and of the model's: "rgb" or "bgr".
  std::string channels = "rgb";
  std::string model_channels = "rgb";
  float range = 1;
  /// For red, green and blue, whatever the orders are.
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};

  /// Whether it takes [batch, height, width, 3]. The outputs then keep their batch too.
  bool batched = false;
  /// The input to replace, if the model has several.
  std::string input;
};

/// Replaces the outputs by a classifier's best "classes" (int64) and their "scores", best first.
struct TopClasses {
  /// At most.
  int64_t count = 5;
  /// By default scores pass through a softmax unless they are probabilities already.
  std::optional<bool> softmax;
  /// If not 0, the number of classes that the model must have.
  int64_t classes = 0;
  /// The output with the scores, if the model has several.
  std::string output;
};

/// Replaces the outputs of a YOLO network by what is left after non-maximum suppression, best
/// first: "boxes" [count, 4] as left, top, right and bottom, "scores" and "classes". With an
/// `ImageInput` the boxes are in the caller's image. Unless that is a single one, "images" gives
/// each box's place in the batch.
struct Detections {
  /// A box is kept if its score is above this.
  float min_score = 0.25F;
  /// It is dropped if its intersection over union with a better one is above this.
  float max_overlap = 0.7F;
  /// At most, for each image.
  int64_t count = 300;
  /// Whether only boxes of one class suppress each other.
  bool per_class = true;
  /// "v8": [batch, 4 + classes, cells], as in YOLOv8 to 12. "v5": [batch, cells, 5 + classes].
  std::string layout = "v8";
  /// As in `TopClasses`.
  int64_t classes = 0;
  std::string output;
};

using Answer = std::variant<std::monostate, TopClasses, Detections>;

}  // namespace tenon
