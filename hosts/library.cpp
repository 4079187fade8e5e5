// Compiled into each bridge library, with TENON_RENAMES and TENON_ATTRIBUTES set for it.

#include <iterator>
#include <sstream>

#include "core/operators.h"

extern "C" const TenonPlugin* tenon_plugin() noexcept;

namespace tenon::hosts {

const std::vector<Operator>& library_operators() {
  static const std::vector<Operator> operators = expose(*tenon_plugin(), TENON_RENAMES);
  return operators;
}

std::vector<std::string> library_attributes() {
  std::istringstream words(TENON_ATTRIBUTES);
  return {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()};
}

}  // namespace tenon::hosts
