// A stand-in for libnvrtc, which compiles kernels for the host.

#include <cstring>
#include <functional>
#include <vector>

#include "compiler/rewrite.h"
#include "interface.h"
#include "scratch.h"

namespace emulator {
namespace {

enum Result { kSuccess = 0, kInvalidOption = 5, kCompilationError = 6 };

constexpr int kArchitectures[] = {80, 86, 89, 90};

constexpr const char* kCompiler = EMULATOR_COMPILER " -std=c++20 -w ";
constexpr const char* kCodeFlags =
    "-Og -g1 -pipe -shared -fPIC -nostdlib -march=x86-64-v3 -fvisibility=hidden -fno-gnu-unique "
    "-fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-strict-aliasing -fno-math-errno "
    "-ffp-contract=off -ftrivial-auto-var-init=pattern -fmax-errors=5 "
    "-fsanitize=alignment,bounds-strict,return -fsanitize-undefined-trap-on-error ";

struct Program {
  std::string source;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string log;
  std::string image;
};

Result compile(Program& program, int architecture, const std::string& definitions) {
  const Scratch scratch;
  scratch.write("kernel.cu", program.source);
  for (const auto& [name, text] : program.headers) scratch.write(name, text);
  const std::string compiler = kCompiler;
  if (!scratch.run(compiler + definitions + " -nostdinc -I. -I'" EMULATOR_FOLDER "' " +
                       "-include compiler/prelude.cuh -fno-working-directory " +
                       "-E -x c++ kernel.cu -o cuda.ii",
                   program.log)) {
    return kCompilationError;
  }
  scratch.write("host.ii", rewrite(read_file(scratch.path("cuda.ii"))));
  if (!scratch.run(compiler + kCodeFlags + "host.ii -lm -lc -lgcc -o kernel.so", program.log)) {
    return kCompilationError;
  }
  const std::string library = read_file(scratch.path("kernel.so"));
  const ImageHeader header{.architecture = architecture,
                           .library_bytes = static_cast<int>(library.size())};
  program.image = std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + library;
  return kSuccess;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// No release has such a minor version, so a cache never takes these kernels for real ones. It
/// changes with whatever goes into them.
Result nvrtcVersion(int* major, int* minor) {
  static const size_t hash =
      std::hash<std::string>()(read_file(EMULATOR_FOLDER "/interface.h") +
                               read_file(EMULATOR_FOLDER "/compiler/prelude.cuh") +
                               read_file(EMULATOR_FOLDER "/compiler/rewrite.cpp") + kCodeFlags);
  *major = 13;
  *minor = 1'000'000 + static_cast<int>(hash % 1'000'000);
  return kSuccess;
}

const char* nvrtcGetErrorString(Result result) {
  if (result == kSuccess) return "NVRTC_SUCCESS";
  return result == kInvalidOption ? "NVRTC_ERROR_INVALID_OPTION" : "NVRTC_ERROR_COMPILATION";
}

Result nvrtcGetNumSupportedArchs(int* count) {
  *count = std::size(kArchitectures);
  return kSuccess;
}

Result nvrtcGetSupportedArchs(int* architectures) {
  std::memcpy(architectures, kArchitectures, sizeof(kArchitectures));
  return kSuccess;
}

Result nvrtcCreateProgram(Program** program, const char* source, const char* /*name*/, int count,
                          const char* const* texts, const char* const* names) {
  *program = new Program{source};
  for (int i = 0; i < count; ++i) (*program)->headers.emplace_back(names[i], texts[i]);
  return kSuccess;
}

Result nvrtcDestroyProgram(Program** program) {
  delete *program;
  *program = nullptr;
  return kSuccess;
}

Result nvrtcCompileProgram(Program* program, int count, const char* const* options) try {
  int architecture = 0;
  std::string definitions = "-D__CUDACC__ -D__CUDACC_RTC__";
  for (int i = 0; i < count; ++i) {
    const std::string option = options[i];
    if (const size_t at = option.find("=sm_"); at != std::string::npos) {
      architecture = std::stoi(option.substr(at + 4));
      definitions += " -D__CUDA_ARCH__=" + std::to_string(architecture * 10);
      if (option.ends_with("90a")) definitions += " -D__CUDA_ARCH_FEAT_SM90_ALL";
    } else if (option.starts_with("-D") || option.starts_with("-I")) {
      if (option.contains('\'')) return kInvalidOption;
      definitions += " '" + option + "'";
    }
  }
  return architecture == 0 ? kInvalidOption : compile(*program, architecture, definitions);
} catch (const std::exception& error) {
  program->log += error.what();
  return kCompilationError;
}

Result nvrtcGetProgramLogSize(const Program* program, size_t* bytes) {
  *bytes = program->log.size() + 1;
  return kSuccess;
}

Result nvrtcGetProgramLog(const Program* program, char* log) {
  std::memcpy(log, program->log.c_str(), program->log.size() + 1);
  return kSuccess;
}

Result nvrtcGetCUBINSize(const Program* program, size_t* bytes) {
  *bytes = program->image.size();
  return kSuccess;
}

Result nvrtcGetCUBIN(const Program* program, char* image) {
  program->image.copy(image, program->image.size());
  return kSuccess;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace emulator
