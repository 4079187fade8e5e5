#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace emulator {

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

/// A temporary folder, in which to run the host's tools.
class Scratch {
 public:
  Scratch() : folder_(std::filesystem::temp_directory_path() / "emulator-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::filesystem::path path(const std::string& name) const { return folder_ + "/" + name; }

  void write(const std::string& name, std::string_view contents) const {
    std::filesystem::create_directories(path(name).parent_path());
    std::ofstream(path(name), std::ios::binary) << contents;
  }

  /// Whether the shell command succeeded. What it printed is appended to `output`.
  bool run(const std::string& command, std::string& output) const {
    // NOLINTNEXTLINE(bugprone-command-processor): the commands are the emulator's own.
    FILE* pipe = popen(("cd '" + folder_ + "' && " + command + " 2>&1").c_str(), "re");
    if (pipe == nullptr) return false;
    for (int letter = 0; (letter = fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
    return pclose(pipe) == 0;
  }

 private:
  std::string folder_;
};

}  // namespace emulator
