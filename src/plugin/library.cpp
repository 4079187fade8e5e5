#include "plugin/library.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/stat.h>

#include <cstring>
#include <fstream>
#include <map>
#include <mutex>

#include "base/fail.h"
#include "base/file.h"

namespace tenon::plugin {
namespace {

namespace fs = std::filesystem;

/// The loader maps segments that lie beyond the end of a file, and crashes on touching them. All
/// other faults are left for it to report.
bool is_cut_short(const fs::path& path, uint64_t size) {
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](auto& record) {
    return static_cast<bool>(file.read(reinterpret_cast<char*>(&record), sizeof record));
  };
  Elf64_Ehdr header{};
  if (!read(header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return false;
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  Elf64_Phdr segment{};
  for (int index = 0; index < header.e_phnum && read(segment); ++index) {
    if (segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > size) return true;
  }
  return false;
}

/// The loader answers a name that it has seen with the library that it opened then. So each further
/// file that turns up at a path is given a new spelling of it, with one more "./".
fs::path spelling_for(const fs::path& path, const struct stat& status) {
  static std::mutex mutex;
  static std::map<fs::path, std::map<std::pair<dev_t, ino_t>, size_t>> seen;
  const std::scoped_lock lock(mutex);
  auto& files = seen[path];
  const size_t earlier =
      files.try_emplace({status.st_dev, status.st_ino}, files.size()).first->second;
  fs::path folder = path.parent_path();
  for (size_t count = 0; count < earlier; ++count) folder /= ".";
  return folder / path.filename();
}

}  // namespace

std::shared_ptr<void> open_library(const fs::path& path) {
  // Absolute, or the loader would search its own folders for a bare name.
  const fs::path absolute = fs::absolute(path);
  struct stat status{};
  if (::stat(absolute.c_str(), &status) != 0) invalid("it cannot be opened: {}", last_error());
  if (!S_ISREG(status.st_mode)) invalid("it cannot be opened: it is not a regular file");
  if (is_cut_short(absolute, status.st_size)) invalid("it is cut short; copy or build it again");

  // Never unmapped, as its code may still be needed by thread-local objects or by exceptions in
  // flight.
  void* handle =
      dlopen(spelling_for(absolute, status).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (handle == nullptr) invalid("it cannot be opened: {}", dlerror());  // NOLINT(concurrency-*)
  return {handle, dlclose};
}

}  // namespace tenon::plugin
