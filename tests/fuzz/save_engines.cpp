// Makes the engine fuzzer's seeds from a folder of models. Their packs serve only this build.

#include <cstdio>

#include "engine/file/image.h"
#include "fuzz/exercise.h"

int main(int count, char** arguments) try {
  if (count != 3) throw std::invalid_argument("usage: save_engines MODELS ENGINES");
  const std::filesystem::path engines = arguments[2];
  std::filesystem::create_directories(engines);
  for (const auto& model : std::filesystem::directory_iterator(arguments[1])) {
    if (const auto engine = tenon::test::exercise(tenon::file::Image::map(model).bytes)) {
      engine->save(engines / model.path().filename().replace_extension(".tenon"));
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
