#include "cuda/driver/disk_cache.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "cuda/driver/files.h"

namespace tenon::cuda {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestLength = 32;
constexpr std::string_view kSuffix = ".kernel";

/// A file starts with this, which also catches one that has got another's name.
std::string checksum(const std::string& name, std::string_view contents) {
  return digest_of(name + digest_of(contents));
}

std::string file_name(std::string_view key) {
  return digest_of(key).append(kSuffix);
}

/// Also true of what a writer left when it was killed.
bool is_ours(const std::string& name) {
  return name.find(kSuffix) == kDigestLength;
}

}  // namespace

DiskCache::DiskCache(fs::path folder, uint64_t capacity)
    : folder_(std::move(folder)), capacity_(capacity), stored_since_trim_(capacity) {}

fs::path DiskCache::default_folder() {
  if (const char* own = std::getenv("TENON_CACHE_DIR")) {
    return *own == '\0' ? fs::path() : fs::path(own) / "kernels";
  }
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "tenon/kernels"}, std::pair{"HOME", ".cache/tenon/kernels"}}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root == '/') return fs::path(root) / below;
  }
  return {};
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string name = file_name(key);
  const std::optional<std::string> file = read_file(folder_ / name);
  if (!file || file->size() < kDigestLength) return std::nullopt;
  std::string contents = file->substr(kDigestLength);
  if (!file->starts_with(checksum(name, contents))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(folder_ / name, fs::file_time_type::clock::now(), ignored);
  return contents;
}

void DiskCache::store(std::string_view key, std::string_view contents) {
  if (folder_.empty()) return;
  // Whoever can write here decides what the GPU runs.
  if (std::error_code ignored; fs::create_directories(folder_, ignored)) {
    fs::permissions(folder_, fs::perms::owner_all, ignored);
  }
  const std::string name = file_name(key);
  if (!replace_file(folder_ / name, checksum(name, contents).append(contents))) return;

  const uint64_t slack = capacity_ / 16;
  stored_since_trim_ += contents.size();
  if (stored_since_trim_ > slack && stored_since_trim_.exchange(0) > slack) {
    trim();
  }
}

void DiskCache::trim() const {
  struct File {
    fs::file_time_type used;
    uint64_t size = 0;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!is_ours(entry->path().filename())) continue;
    std::error_code gone;
    File file{entry->last_write_time(gone), entry->file_size(gone), entry->path()};
    if (!gone) files.push_back(std::move(file));
  }

  std::ranges::sort(files, std::greater(), &File::used);
  uint64_t total = 0;
  for (const File& file : files) {
    total += file.size;
    if (total > capacity_) fs::remove(file.path, error);
  }
}

}  // namespace tenon::cuda
