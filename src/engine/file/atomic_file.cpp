#include "engine/file/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <utility>

#include "base/fail.h"
#include "base/file.h"
#include "engine/file/signature.h"

namespace tenon::file {
namespace {

namespace fs = std::filesystem;

/// Where `path` leads, even if nothing is there yet.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int link = 0; link < kMostLinks; ++link) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
  invalid("cannot save to {}: its symbolic links form a loop", name_of(path));
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// A file of the right name may be damaged, so its contents are not asked. An ONNX file has no
/// signature that raw weights could not have too.
void check_replaceable(const fs::path& path, AtomicFile::Kind kind) {
  const bool wants_engine = kind == AtomicFile::Kind::engine;
  const std::string_view suffix = wants_engine ? ".tenon" : ".onnx";
  if (path.extension() == suffix || (wants_engine && is_engine(Image::map(path).bytes))) return;
  invalid(
      "cannot save to {}: another kind of file is there. Remove it, or choose a name that ends in "
      "{}.",
      name_of(path), suffix);
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& path, Kind kind)
    : name_(name_of(path)), target_(follow_links(path)) {
  if (!target_.has_filename()) invalid("cannot save to {}: give a file's name", name_);
  struct stat old{};
  const bool replaces = ::stat(target_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) {
    invalid("cannot save to {}: it is {}", name_,
            S_ISDIR(old.st_mode) ? "a folder" : "not a regular file");
  }
  if (replaces && old.st_size > 0) check_replaceable(path, kind);

  static std::atomic<int> count = 0;
  const mode_t permissions = replaces ? old.st_mode & 0777U : 0666U;
  do {
    temporary_ = folder_of(target_) / fmt::format(".tenon-{}-{}.partial", ::getpid(), ++count);
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) invalid("cannot save to {}: {}", name_, last_error());
  // Undoes the umask, on the file systems that have permissions.
  if (replaces) ::fchmod(descriptor_, permissions);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write(uint64_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail();
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void AtomicFile::resize(uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail();
}

void AtomicFile::commit() {
  if (::fsync(descriptor_) != 0 || ::close(std::exchange(descriptor_, -1)) != 0) fail();
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();

  // Makes the new name last. If this fails, a power cut can only bring the old file back.
  const int folder = ::open(folder_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  ::fsync(folder);
  ::close(folder);
}

void AtomicFile::fail() const {
  throw Error(fmt::format("cannot save to {}: {}. Nothing was changed.", name_, last_error()));
}

}  // namespace tenon::file
