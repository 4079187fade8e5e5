// The optional component: MLIR's own parser, through its C interface.

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/IR.h>

#include <memory>
#include <stdexcept>

#include "mlir/syntax.h"

namespace tenon::mlir::syntax {
namespace {

std::string text_of(MlirStringRef text) {
  return {text.data, text.length};
}

template <class Thing>
std::string printed(void (*print)(Thing, MlirStringCallback, void*), Thing thing) {
  std::string text;
  const auto append = [](MlirStringRef part, void* to) {
    static_cast<std::string*>(to)->append(part.data, part.length);
  };
  print(thing, append, &text);
  return text;
}

int line_of(MlirLocation location) {
  return mlirLocationIsAFileLineColRange(location)
             ? mlirLocationFileLineColRangeGetStartLine(location)
             : 0;
}

/// The items that `get` gives for 0 to `count` - 1.
template <class Get>
auto collect(intptr_t count, const Get& get) {
  std::vector<decltype(get(0))> items;
  items.reserve(count);
  for (intptr_t index = 0; index < count; ++index) items.push_back(get(index));
  return items;
}

Type read(MlirType type) {
  if (!mlirTypeIsARankedTensor(type)) return {printed(mlirTypePrint, type)};
  return {printed(mlirTypePrint, mlirShapedTypeGetElementType(type)),
          collect(mlirShapedTypeGetRank(type),
                  [&](intptr_t axis) { return mlirShapedTypeGetDimSize(type, axis); })};
}

Value read(MlirValue value) {
  return {value.ptr, read(mlirValueGetType(value))};
}

Attribute read_dense(MlirAttribute dense) {
  const MlirType element = mlirShapedTypeGetElementType(mlirAttributeGetType(dense));
  Type type = read(mlirAttributeGetType(dense));
  const unsigned bits = mlirTypeIsAInteger(element) ? mlirIntegerTypeGetWidth(element)
                        : mlirTypeIsAFloat(element) ? mlirFloatTypeGetWidth(element)
                                                    : 0;
  if (!type.shape || bits == 0) return {Other{}};
  const int64_t all = mlirElementsAttrGetNumElements(dense);
  const int64_t count = all > 0 && mlirDenseElementsAttrIsSplat(dense) ? 1 : all;
  if (bits == 1) {
    return {Dense{std::move(type), collect(count, [&](intptr_t index) {
                    return static_cast<std::byte>(mlirDenseElementsAttrGetBoolValue(dense, index));
                  })}};
  }
  const auto* first = static_cast<const std::byte*>(mlirDenseElementsAttrGetRawData(dense));
  return {Dense{std::move(type), {first, first + count * (bits / 8)}}};
}

Entry read(MlirNamedAttribute named);

Attribute read(MlirAttribute x) {
  const auto dense_array = [&](auto get) {
    return collect(mlirDenseArrayGetNumElements(x), [&](intptr_t index) { return get(x, index); });
  };
  if (mlirAttributeIsAUnit(x)) return {};
  if (mlirAttributeIsABool(x)) return {mlirBoolAttrGetValue(x)};
  if (mlirAttributeIsAInteger(x)) {
    const MlirType type = mlirAttributeGetType(x);
    const bool is_plain = mlirTypeIsAInteger(type) && mlirIntegerTypeIsSignless(type) &&
                          mlirIntegerTypeGetWidth(type) <= 64;
    return is_plain ? Attribute{mlirIntegerAttrGetValueInt(x)} : Attribute{Other{}};
  }
  if (mlirAttributeIsAFloat(x)) return {mlirFloatAttrGetValueDouble(x)};
  if (mlirAttributeIsAString(x)) return {text_of(mlirStringAttrGetValue(x))};
  if (mlirAttributeIsADenseF32Array(x)) return {dense_array(mlirDenseF32ArrayGetElement)};
  if (mlirAttributeIsADenseI64Array(x)) {
    return {dense_array([](MlirAttribute array, intptr_t index) {
      return Attribute{mlirDenseI64ArrayGetElement(array, index)};
    })};
  }
  if (mlirAttributeIsADenseElements(x)) return read_dense(x);
  if (mlirAttributeIsAArray(x)) {
    return {collect(mlirArrayAttrGetNumElements(x),
                    [&](intptr_t index) { return read(mlirArrayAttrGetElement(x, index)); })};
  }
  if (mlirAttributeIsADictionary(x)) {
    return {collect(mlirDictionaryAttrGetNumElements(x),
                    [&](intptr_t index) { return read(mlirDictionaryAttrGetElement(x, index)); })};
  }
  return {Other{mlirAttributeIsADenseResourceElements(x)}};
}

Entry read(MlirNamedAttribute named) {
  return {text_of(mlirIdentifierStr(named.name)), read(named.attribute)};
}

Operation read(MlirOperation x);

Region read(MlirRegion region) {
  const MlirBlock block = mlirRegionGetFirstBlock(region);
  if (mlirBlockIsNull(block)) return {};
  if (!mlirBlockIsNull(mlirBlockGetNextInRegion(block))) {
    throw std::runtime_error("a region has several blocks, and Tenon's have one");
  }
  Region result{collect(mlirBlockGetNumArguments(block),
                        [&](intptr_t index) { return read(mlirBlockGetArgument(block, index)); })};
  for (MlirOperation x = mlirBlockGetFirstOperation(block); !mlirOperationIsNull(x);
       x = mlirOperationGetNextInBlock(x)) {
    result.operations.push_back(read(x));
  }
  return result;
}

Operation read(MlirOperation x) {
  const auto each = [&](auto count, auto get) {
    return collect(count(x), [&](intptr_t index) { return read(get(x, index)); });
  };
  return {text_of(mlirIdentifierStr(mlirOperationGetName(x))),
          line_of(mlirOperationGetLocation(x)),
          collect(mlirOperationGetNumOperands(x),
                  [&](intptr_t index) { return mlirOperationGetOperand(x, index).ptr; }),
          each(mlirOperationGetNumResults, mlirOperationGetResult),
          each(mlirOperationGetNumAttributes, mlirOperationGetAttribute),
          each(mlirOperationGetNumRegions, mlirOperationGetRegion)};
}

MlirLogicalResult keep_first_error(MlirDiagnostic diagnostic, void* to) {
  std::string& error = *static_cast<std::string*>(to);
  if (error.empty() && mlirDiagnosticGetSeverity(diagnostic) == MlirDiagnosticError) {
    const int line = line_of(mlirDiagnosticGetLocation(diagnostic));
    if (line > 0) error = "line " + std::to_string(line) + ": ";
    error += printed(mlirDiagnosticPrint, diagnostic);
  }
  return mlirLogicalResultSuccess();
}

/// Destroys a handle when the scope ends.
template <class Handle>
auto own(Handle& handle, void (*destroy)(Handle)) {
  const auto release = [destroy](Handle* owned) { destroy(*owned); };
  return std::unique_ptr<Handle, decltype(release)>(&handle, release);
}

Operation parse(std::string_view source) {
  std::string error;
  MlirContext context = mlirContextCreateWithThreading(false);
  const auto context_owner = own(context, mlirContextDestroy);
  mlirContextSetAllowUnregisteredDialects(context, true);
  mlirContextAttachDiagnosticHandler(context, keep_first_error, &error, nullptr);

  // The lexer reads up to a null character.
  const std::string text(source);
  MlirModule module = mlirModuleCreateParse(context, {text.c_str(), text.size()});
  if (mlirModuleIsNull(module)) throw std::runtime_error(error);
  const auto module_owner = own(module, mlirModuleDestroy);
  return read(mlirModuleGetOperation(module));
}

}  // namespace
}  // namespace tenon::mlir::syntax

void tenon_parse_mlir(std::string_view source, tenon::mlir::syntax::Operation& module) {
  module = tenon::mlir::syntax::parse(source);
}
