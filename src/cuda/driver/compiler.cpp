#include "cuda/driver/compiler.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "base/fail.h"
#include "cuda/driver/gpu.h"
#include "cuda/driver/headers.h"

namespace tenon::cuda {
namespace {

/// Held while NVRTC works. The end of the process waits for it, since NVRTC's destructors would
/// otherwise run under a thread that compiles in the background.
class ExitGuard {
 public:
  ExitGuard() : lock_(mutex_) {
    if (exiting_) throw Error("no kernel can be compiled while the process ends");
    [[maybe_unused]] static const int after_opening = std::atexit(close);
  }
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  // Handlers run in reverse, and NVRTC adds more of its own when it first compiles.
  ~ExitGuard() { [[maybe_unused]] static const int after_compiling = std::atexit(close); }

 private:
  static void close() {
    exiting_ = true;
    // A forked child has not the threads that held the lock.
    if (::getpid() == process_) const std::unique_lock wait(mutex_);
  }

  static inline std::shared_mutex mutex_;
  static inline std::atomic<bool> exiting_ = false;
  static inline const pid_t process_ = ::getpid();
  std::shared_lock<std::shared_mutex> lock_;
};

std::vector<std::string> options_for(int architecture) {
  std::vector<std::string> options{
      "-std=c++20", "-default-device", "-minimal",
      fmt::format("-arch={}{}", architecture_name(architecture), architecture == 90 ? "a" : "")};
  // From 12.9 NVRTC would start the driver, to keep a second copy in that one's cache.
  if (nvrtc().version >= 12090) options.emplace_back("-no-cache");
  return options;
}

std::string log_of(const api::Nvrtc& library, api::Program program) {
  size_t size = 0;
  library.nvrtcGetProgramLogSize(program, &size);
  std::string log(size, '\0');
  library.nvrtcGetProgramLog(program, log.data());
  constexpr size_t kMostCharacters = 4000;
  return log.substr(0, std::min(log.find('\0'), kMostCharacters));
}

std::string run_nvrtc(const api::Nvrtc& library, const std::string& source,
                      std::span<const Header> headers, std::span<const std::string> options) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  std::vector<const char*> arguments;
  for (const std::string& option : options) arguments.push_back(option.c_str());

  const ExitGuard guard;
  api::Program program = nullptr;
  if (library.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", std::ssize(headers),
                                 texts.data(), names.data()) != api::kSuccess) {
    throw Error("NVRTC could not start on a kernel; the host may be out of memory");
  }
  const auto destroy = [&](api::Program* owned) { library.nvrtcDestroyProgram(owned); };
  const std::unique_ptr<api::Program, decltype(destroy)> owner(&program, destroy);

  size_t size = 0;
  if (library.nvrtcCompileProgram(program, std::ssize(arguments), arguments.data()) !=
          api::kSuccess ||
      library.nvrtcGetCUBINSize(program, &size) != api::kSuccess) {
    throw Error(fmt::format("NVRTC could not compile a kernel with {}:\n{}",
                            fmt::join(options, " "), log_of(library, program)));
  }
  std::string code(size, '\0');
  library.nvrtcGetCUBIN(program, code.data());
  return code;
}

}  // namespace

std::string compile(const std::string& source, int architecture, DiskCache& cache, int copy) {
  const std::vector<std::string> options = options_for(architecture);
  const std::vector<Header> headers = included_by(source, embedded_headers());
  std::string key = fmt::format("{} {}\n{}", nvrtc().version, fmt::join(options, " "), source);
  for (const Header& header : headers) key.append(1, '\0').append(header.text);

  if (std::optional<std::string> code = cache.find(key)) return std::move(*code);
  std::string code = run_nvrtc(nvrtc_copy(copy), source, headers, options);
  cache.store(key, code);
  return code;
}

}  // namespace tenon::cuda
