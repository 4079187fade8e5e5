// Prints the best classes of a photograph in binary PPM, with a classifier trained on ImageNet.

#include <tenon/tenon.h>

#include <fstream>
#include <iostream>

namespace {

/// uint8 [height, width, 3]. A real program would take its frames from OpenCV or a camera.
tenon::Tensor read_ppm(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string signature;
  int64_t width = 0;
  int64_t height = 0;
  int white = 0;
  if (file >> signature >> width >> height >> white && signature == "P6" && white == 255) {
    tenon::Tensor pixels(tenon::DType::u8, {height, width, 3});
    if (file.ignore().read(static_cast<char*>(pixels.data()), pixels.size())) return pixels;
  }
  throw tenon::InvalidError(path + " is not a whole binary PPM file of 8 bits without comments");
}

void classify(const char* model, const char* photograph) {
  const tenon::ImageInput imagenet{.fit = "crop",
                                   .crop = 0.875F,
                                   .mean = {0.485F, 0.456F, 0.406F},
                                   .deviation = {0.229F, 0.224F, 0.225F}};
  const tenon::Engine engine =
      tenon::load(model, {.image = imagenet, .answer = tenon::TopClasses{.count = 3}});
  const tenon::Tensors best = engine.context().run({{"rgb_image", read_ppm(photograph)}});
  const std::span scores = best.at("scores").values<const float>();
  for (size_t rank = 0; const int64_t index : best.at("classes").values<const int64_t>()) {
    std::cout << "class " << index << ": " << scores[rank++] << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: classify MODEL PHOTOGRAPH.ppm\n";
    return 2;
  }
  try {
    classify(argv[1], argv[2]);
  } catch (const tenon::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
