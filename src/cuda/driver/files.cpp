#include "cuda/driver/files.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <random>
#include <sstream>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tenon::cuda {

std::optional<std::string> read_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !is_regular_file(path, ignored)) return std::nullopt;
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

bool replace_file(const std::filesystem::path& path, std::string_view contents) {
  // Not the process's id, which containers that share a folder have in common.
  std::random_device random;
  const std::string partial = fmt::format("{}.{:x}{:x}.partial", path.string(), random(), random());
  std::ofstream file(partial, std::ios::binary);
  file << contents;
  file.close();
  if (file && std::rename(partial.c_str(), path.c_str()) == 0) return true;
  const int reason = errno;
  std::remove(partial.c_str());
  errno = reason;
  return false;
}

std::string digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace tenon::cuda
