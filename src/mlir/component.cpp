#include "mlir/component.h"

#include "base/fail.h"
#include "plugin/component.h"

namespace tenon::mlir {

syntax::Operation parse(std::string_view source) {
  static const auto parser =
      reinterpret_cast<decltype(&tenon_parse_mlir)>(plugin::find_in_component(
          "libtenon_mlir_parser.so", "tenon_parse_mlir",
          "reading MLIR needs Tenon's optional MLIR component: install MLIR, and build Tenon with "
          "-DTENON_MLIR=ON"));
  syntax::Operation module;
  try {
    parser(source, module);
  } catch (const std::runtime_error& error) {
    invalid("{}", error.what());
  }
  return module;
}

}  // namespace tenon::mlir
