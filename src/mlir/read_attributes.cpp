#include "mlir/read_attributes.h"

#include <cstring>

#include "graph/reference/arrays.h"
#include "mlir/formulas.h"

namespace tenon::mlir {

using syntax::Attribute;

void AttributeReader::Entries::visit(std::string_view name, bool is_optional,
                                     const std::function<void(const Attribute&)>& work) {
  known_.push_back(name);
  const auto found = std::ranges::find(dictionary_, name, &syntax::Entry::name);
  if (found != dictionary_.end()) {
    with_context([&] { return fmt::format("'{}'", name); }, [&] { work(found->attribute); });
  } else if (!is_optional) {
    invalid("the attribute '{}' is missing", name);
  }
}

void AttributeReader::Entries::check_all_read() const {
  for (const auto& [name, attribute] : dictionary_) {
    if (!std::ranges::contains(known_, name) && !name.contains('.')) {
      invalid("it has no attribute '{}'; it takes {}", name, known_);
    }
  }
}

void AttributeReader::read(const Attribute& from, bool& x) {
  x = expect<bool>(from, "true or false");
}

void AttributeReader::read(const Attribute& from, float& x) {
  x = static_cast<float>(expect<double>(from, "a float, such as 1.0"));
}

void AttributeReader::read(const Attribute& from, std::string& x) {
  x = expect<std::string>(from, "a string");
}

void AttributeReader::read(const Attribute& from, std::vector<float>& values) {
  values = expect<std::vector<float>>(from, "an array<f32: ...>");
}

void AttributeReader::read(const Attribute& from, Tensor& tensor) {
  if (const auto* other = std::get_if<syntax::Other>(&from.value); other && other->is_resource) {
    invalid("its elements are elided. Print the model with 'tenon inspect --mlir --weights'.");
  }
  const auto& [type, bytes] = expect<syntax::Dense>(from, "a dense tensor");
  tensor = Tensor(enumerator_called<DType>(type.element), *type.shape);
  for (size_t done = 0; done < tensor.bytes(); done += bytes.size()) {
    std::memcpy(reference::bytes_of(tensor) + done, bytes.data(), bytes.size());
  }
}

void AttributeReader::read(const Attribute& from, prim::Custom::Attributes& attributes) {
  for (const syntax::Entry& entry : expect<syntax::Dictionary>(from, "a dictionary")) {
    const auto as = [&](auto value) {
      this->read(entry.attribute, value);
      attributes[entry.name] = std::move(value);
    };
    const auto choose = [&]<class T>(const T& /*value*/) {
      if constexpr (kIsOneOf<T, int64_t, std::string, std::vector<float>>) {
        as(T{});
      } else if constexpr (kIsOneOf<T, double>) {
        as(float{});
      } else if constexpr (kIsOneOf<T, syntax::List>) {
        as(std::vector<int64_t>{});
      } else if constexpr (kIsOneOf<T, syntax::Dense, syntax::Other>) {
        as(Tensor{});
      } else {
        invalid("it must be a number, an array of numbers, a string or a dense tensor");
      }
    };
    with_context([&] { return fmt::format("'{}'", entry.name); },
                 [&] { std::visit(choose, entry.attribute.value); });
  }
}

void AttributeReader::read(const Attribute& from, Symbol& symbol) {
  symbol = this->symbol(expect<std::string>(from, "the name of a symbol"));
}

void AttributeReader::read(const Attribute& from, Dim& dim) {
  if (const auto* number = std::get_if<int64_t>(&from.value)) {
    dim = *number;
    return;
  }
  if (const auto* key = std::get_if<std::string>(&from.value)) {
    const auto found = symbols_.find(*key);
    if (found == symbols_.end()) invalid("no input or earlier operation gives the size '{}'", *key);
    dim = Dim(found->second);
    return;
  }
  const auto& parts = expect<syntax::List>(from, "an integer, a symbol or a formula");
  if (parts.size() < 3) invalid("a formula needs a name and two or more operands");
  const std::string& name = expect<std::string>(parts[0], "a formula, which starts with its name");
  const auto formula = std::ranges::find(kFormulas, name, &Formula::name);
  if (formula == kFormulas.end()) invalid("there is no formula '{}'", name);
  read(parts[1], dim);
  for (const Attribute& part : std::span(parts).subspan(2)) {
    Dim operand;
    read(part, operand);
    dim = formula->combine(dim, operand);
  }
}

Symbol AttributeReader::symbol(const std::string& key) {
  const auto [entry, is_new] = symbols_.try_emplace(key);
  if (is_new) entry->second = Symbol::fresh(key.substr(0, key.rfind('#')));
  return entry->second;
}

void AttributeReader::replace(const Symbol& old, const Symbol& replacement) {
  for (auto& [key, symbol] : symbols_) {
    if (symbol.id == old.id) symbol = replacement;
  }
}

}  // namespace tenon::mlir
