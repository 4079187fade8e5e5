#include "mlir/component.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/fail.h"

namespace tenon::mlir {
namespace {

using Parser = decltype(&tenon_parse_mlir);

/// The component lies beside the library that this code is in, and is never closed.
Parser open_component() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&open_component), &self);
  const auto path =
      std::filesystem::path(self.dli_fname).replace_filename("libtenon_mlir_parser.so");
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = library == nullptr ? nullptr : dlsym(library, "tenon_parse_mlir");
  if (function == nullptr) {
    unsupported(
        "reading MLIR needs Tenon's optional MLIR component: install MLIR, and build Tenon with "
        "-DTENON_MLIR=ON ({})",
        dlerror());  // NOLINT(concurrency-*)
  }
  return reinterpret_cast<Parser>(function);
}

}  // namespace

syntax::Operation parse(std::string_view source) {
  static const Parser parser = open_component();
  syntax::Operation module;
  try {
    parser(source, module);
  } catch (const std::runtime_error& error) {
    invalid("{}", error.what());
  }
  return module;
}

}  // namespace tenon::mlir
