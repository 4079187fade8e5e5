#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/fail.h"

namespace tenon {

OpenFile open_for_reading(const std::filesystem::path& path) {
  const std::string name = name_of(path);
  // Opening a pipe would otherwise wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    if (errno == ENOENT || errno == ENOTDIR) invalid("the file {} does not exist", name);
    invalid("cannot open {}: {}", name, last_error());
  }
  // The path may name another file by now, so it is the descriptor that is asked.
  struct stat status{};
  if (::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
    return {descriptor, static_cast<uint64_t>(status.st_size)};
  }
  ::close(descriptor);
  if (S_ISDIR(status.st_mode)) invalid("{} is a folder, not a file", name);
  invalid("{} is not a regular file", name);
}

std::string name_of(const std::filesystem::path& path) {
  return "'" + path.string() + "'";
}

std::string last_error() {
  return std::generic_category().message(errno);
}

}  // namespace tenon
