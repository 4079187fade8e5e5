#include "plugin/component.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/fail.h"

namespace tenon::plugin {

void* find_in_component(const char* file, const char* function, std::string_view advice) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&find_in_component), &self);
  const auto path = std::filesystem::path(self.dli_fname).replace_filename(file);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* found = library == nullptr ? nullptr : dlsym(library, function);
  if (found == nullptr) unsupported("{} ({})", advice, dlerror());  // NOLINT(concurrency-*)
  return found;
}

}  // namespace tenon::plugin
