#include "cuda/driver/libraries.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>

#include "base/fail.h"
#include "tenon/cuda.h"

namespace tenon::cuda {
namespace {

namespace fs = std::filesystem;

// The first release with both programmatic edges in graphs and NVRTC's --minimal.
constexpr int kOldestVersion = 12040;
constexpr int kNewestMajor = 13;

int major_of(int version) {
  return version / 1000;
}

std::string text_of(int version) {
  return fmt::format("{}.{}", major_of(version), version % 1000 / 10);
}

void* open_library(const fs::path& path) {
  return ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
}

template <class Function>
void resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(::dlsym(library, name));
  if (function == nullptr) {
    unsupported("the installed CUDA libraries lack {}; update to CUDA {} or later", name,
                text_of(kOldestVersion));
  }
}

#define TENON_RESOLVE(name, ...) resolve(library, #name, functions.name);

api::Driver open_driver() {
  void* library = open_library("libcuda.so.1");
  if (library == nullptr) {
    unsupported(
        "no NVIDIA GPU can be used, since there is no driver ({}). Install one, or use "
        "device 'cpu'.",
        ::dlerror());
  }
  api::Driver functions;
  TENON_RESOLVE(cuDriverGetVersion)
  int version = 0;
  functions.cuDriverGetVersion(&version);
  if (version < kOldestVersion) {
    unsupported(
        "the NVIDIA driver is too old: it has CUDA {}, and Tenon needs {}. Update it to "
        "release 550 or later.",
        text_of(version), text_of(kOldestVersion));
  }
  TENON_DRIVER_FUNCTIONS(TENON_RESOLVE)
  return functions;
}

struct NamedFolders {
  std::mutex mutex;
  std::vector<fs::path> folders;
};

NamedFolders& named_folders() {
  static NamedFolders named;
  return named;
}

/// Where to look for NVRTC, in order. The empty path stands for the system's search.
std::vector<fs::path> nvrtc_folders() {
  const std::scoped_lock lock(named_folders().mutex);
  std::vector<fs::path> folders = named_folders().folders;
  folders.emplace_back();
  if (const char* toolkit = std::getenv("CUDA_HOME"))
    folders.push_back(fs::path(toolkit) / "lib64");
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

int newest_loadable_major() {
  try {
    int version = 0;
    driver().cuDriverGetVersion(&version);
    return std::min(major_of(version), kNewestMajor);
  } catch (const UnsupportedError&) {
    return kNewestMajor;
  }
}

void* find_nvrtc() {
  if (const char* path = std::getenv("TENON_NVRTC"); path != nullptr && *path != '\0') {
    if (void* library = open_library(path)) return library;
    unsupported("TENON_NVRTC does not name a library that can be opened: {}", ::dlerror());
  }
  const int newest = newest_loadable_major();
  for (int major = newest; major >= major_of(kOldestVersion); --major) {
    for (const fs::path& folder : nvrtc_folders()) {
      if (void* library = open_library(folder / fmt::format("libnvrtc.so.{}", major))) {
        return library;
      }
    }
  }
  unsupported(
      "NVRTC, which compiles the GPU's kernels, was not found (libnvrtc.so.{}). Install {}, "
      "or set TENON_NVRTC to the library's path.",
      newest, newest == kNewestMajor ? "tenon-rt[cuda]" : "nvidia-cuda-nvrtc-cu12 for this driver");
}

NvrtcLibrary open_nvrtc() {
  void* library = find_nvrtc();
  NvrtcLibrary functions;
  TENON_NVRTC_FUNCTIONS(TENON_RESOLVE)
  int major = 0;
  int minor = 0;
  functions.nvrtcVersion(&major, &minor);
  functions.version = major * 1000 + minor * 10;
  if (functions.version < kOldestVersion) {
    unsupported("NVRTC {} is too old; install {} or later", text_of(functions.version),
                text_of(kOldestVersion));
  }

  // NVRTC opens its built-ins by name, and would not find them in a folder off the system's path.
  Dl_info found{};
  if (::dladdr(reinterpret_cast<void*>(functions.nvrtcVersion), &found) != 0) {
    functions.path = found.dli_fname;
    open_library(fs::path(functions.path)
                     .replace_filename("libnvrtc-builtins.so." + text_of(functions.version)));
  }
  return functions;
}

/// The loader knows a library by its file, so the copy is a file of its own, in memory.
api::Nvrtc open_nvrtc_copy() {
  api::Nvrtc functions = nvrtc();
  // It stays open, so that no other library gets its name.
  const int descriptor = ::memfd_create("libnvrtc", MFD_CLOEXEC);
  if (descriptor < 0) return functions;
  const int original = ::open(nvrtc().path.c_str(), O_RDONLY | O_CLOEXEC);
  ssize_t sent = 1;
  while (sent > 0) sent = ::sendfile(descriptor, original, nullptr, size_t{1} << 30);
  if (original >= 0) ::close(original);
  void* library = sent == 0 ? open_library(fmt::format("/proc/self/fd/{}", descriptor)) : nullptr;
  if (library == nullptr) {
    ::close(descriptor);
    return functions;
  }
  TENON_NVRTC_FUNCTIONS(TENON_RESOLVE)
  return functions;
}

#undef TENON_RESOLVE

}  // namespace

const api::Driver& driver() {
  static const api::Driver functions = open_driver();
  return functions;
}

const NvrtcLibrary& nvrtc() {
  static const NvrtcLibrary functions = open_nvrtc();
  return functions;
}

const api::Nvrtc& nvrtc_copy(int number) {
  constexpr int kMostCopies = 8;
  static std::array<std::once_flag, kMostCopies> opened;
  static std::array<api::Nvrtc, kMostCopies> copies;
  number %= kMostCopies;
  if (number == 0) return nvrtc();
  std::call_once(opened[number], [&] { copies[number] = open_nvrtc_copy(); });
  return copies[number];
}

void look_for_nvrtc_in(std::vector<fs::path> folders) {
  const std::scoped_lock lock(named_folders().mutex);
  named_folders().folders = std::move(folders);
}

std::string_view explain(api::Result result) {
  const char* text = nullptr;
  driver().cuGetErrorString(result, &text);
  return text != nullptr ? text : "unknown error";
}

void check(api::Result result, std::string_view action) {
  if (result == api::kSuccess) return;
  throw Error(fmt::format("CUDA could not {}: {} (error {})", action, explain(result), result));
}

}  // namespace tenon::cuda
