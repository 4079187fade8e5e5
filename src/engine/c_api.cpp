#include "tenon/c_api.h"

#include <deque>
#include <utility>

#include "base/fail.h"
#include "build_id.h"
#include "tenon/deadline.h"
#include "tenon/engine.h"
#include "tenon/op/status.h"

namespace tenon {
namespace {

template <class Work>
TenonStatus guard(TenonError* error, const Work& work) noexcept {
  TenonError unread;
  return op::detail::guard(error != nullptr ? error : &unread, work);
}

template <class Pointer>
Pointer required(Pointer pointer, std::string_view name) {
  if (pointer == nullptr) invalid("{} must not be null", name);
  return pointer;
}

template <class Element>
std::span<const Element> list_of(const Element* first, size_t count, std::string_view name) {
  return {count > 0 ? required(first, name) : first, count};
}

/// A caller that was compiled for a later release may pass more than this one reads.
template <class Struct>
Struct or_defaults(const Struct* given) {
  if (given == nullptr) return {};
  if (given->struct_size < sizeof(Struct)) {
    invalid("the options' struct_size is {}; set it to their size, {}", given->struct_size,
            sizeof(Struct));
  }
  return *given;
}

bool is_dtype(TenonDType dtype) {
  return dtype >= TENON_F32 && dtype <= TENON_BOOL;
}

Options to_options(const TenonOptions& given) {
  Options options{.threads = given.threads};
  if (given.device != nullptr) options.device = given.device;
  if (given.precision != nullptr) options.precision = given.precision;
  for (const char* plugin : list_of(given.plugins, given.plugin_count, "plugins")) {
    options.plugins.emplace_back(required(plugin, "a plugin's path"));
  }
  return options;
}

Tensor to_tensor(const TenonArray& array) {
  if (!is_dtype(array.dtype)) invalid("{} is no TenonDType", array.dtype);
  if (array.rank < 0) invalid("the rank cannot be {}", array.rank);
  if (array.device != TENON_CPU && array.device != TENON_CUDA) {
    invalid("{} is no TenonDevice", array.device);
  }
  return {static_cast<DType>(array.dtype),
          Shape(std::from_range, list_of(array.shape, array.rank, "the shape")),
          array.data,
          {},
          array.device == TENON_CPU ? Device() : Device{Device::Kind::cuda, array.device_index}};
}

/// `role` is "input" or "buffer".
Tensors to_tensors(const TenonArray* arrays, size_t count, std::string_view role) {
  Tensors tensors;
  for (const TenonArray& array : list_of(arrays, count, "a list of arrays")) {
    const std::string_view name = required(array.name, "an array's name");
    Tensor tensor = with_context([&] { return fmt::format("{} '{}'", role, name); },
                                 [&] { return to_tensor(array); });
    if (!tensors.emplace(name, std::move(tensor)).second) {
      invalid("{} '{}' is given twice", role, name);
    }
  }
  return tensors;
}

TenonArray to_array(const std::string& name, const Tensor& tensor) {
  return {.name = name.c_str(),
          .data = tensor.data(),
          .dtype = std::to_underlying(tensor.dtype()),
          .rank = tensor.rank(),
          .shape = tensor.shape().data(),
          .device = tensor.device() == Device() ? TENON_CPU : TENON_CUDA,
          .device_index = tensor.device().index};
}

/// Ports as C reads them. They point into the infos that they are made of.
class Ports {
 public:
  explicit Ports(const std::vector<TensorInfo>& infos) {
    for (const TensorInfo& info : infos) {
      auto& [shape, symbols, port] = entries_.emplace_back();
      for (const Dimension& dimension : info.shape) {
        const std::string* symbol = std::get_if<std::string>(&dimension);
        shape.push_back(symbol != nullptr ? -1 : std::get<int64_t>(dimension));
        symbols.push_back(symbol != nullptr ? symbol->c_str() : nullptr);
      }
      port = {.struct_size = sizeof port,
              .name = info.name.c_str(),
              .dtype = std::to_underlying(info.dtype),
              .rank = static_cast<int32_t>(shape.size()),
              .shape = shape.data(),
              .symbols = symbols.data()};
    }
  }

  size_t size() const { return entries_.size(); }
  const TenonPort* at(size_t index) const {
    return index < size() ? &entries_[index].port : nullptr;
  }

 private:
  struct Entry {
    Shape shape;
    std::vector<const char*> symbols;
    TenonPort port;
  };

  std::deque<Entry> entries_;
};

}  // namespace
}  // namespace tenon

using namespace tenon;

struct TenonEngine {
  Engine engine;
  Ports inputs{engine.inputs()};
  Ports outputs{engine.outputs()};
};

struct TenonContext {
  Engine engine;
  Context context = engine.context();
  Tensors latest;
  /// Views of those, in the model's order.
  std::vector<TenonArray> results;
};

const char* tenon_version() {
  return TENON_RELEASE;
}

size_t tenon_dtype_size(TenonDType dtype) {
  return is_dtype(dtype) ? size_of(static_cast<DType>(dtype)) : 0;
}

TenonStatus tenon_load(const char* path, const TenonOptions* options, TenonEngine** engine,
                       TenonError* error) {
  return guard(error, [&] {
    *required(engine, "the place for the engine") = nullptr;
    *engine = new TenonEngine{load(required(path, "the path"), to_options(or_defaults(options)))};
  });
}

TenonStatus tenon_load_bytes(const void* bytes, size_t count, const TenonOptions* options,
                             TenonEngine** engine, TenonError* error) {
  return guard(error, [&] {
    *required(engine, "the place for the engine") = nullptr;
    const auto contents = list_of(static_cast<const std::byte*>(bytes), count, "the bytes");
    *engine = new TenonEngine{load(contents, to_options(or_defaults(options)))};
  });
}

void tenon_engine_free(TenonEngine* engine) {
  delete engine;
}

TenonStatus tenon_save(const TenonEngine* engine, const char* path, TenonError* error) {
  return guard(error,
               [&] { required(engine, "the engine")->engine.save(required(path, "the path")); });
}

size_t tenon_input_count(const TenonEngine* engine) {
  return engine != nullptr ? engine->inputs.size() : 0;
}

size_t tenon_output_count(const TenonEngine* engine) {
  return engine != nullptr ? engine->outputs.size() : 0;
}

const TenonPort* tenon_input(const TenonEngine* engine, size_t index) {
  return engine != nullptr ? engine->inputs.at(index) : nullptr;
}

const TenonPort* tenon_output(const TenonEngine* engine, size_t index) {
  return engine != nullptr ? engine->outputs.at(index) : nullptr;
}

const char* tenon_metadata(const TenonEngine* engine, const char* key) {
  if (engine == nullptr || key == nullptr) return nullptr;
  const Metadata& metadata = engine->engine.metadata();
  const auto found = metadata.find(std::string_view(key));
  return found != metadata.end() ? found->second.c_str() : nullptr;
}

TenonStatus tenon_context_new(const TenonEngine* engine, TenonContext** context,
                              TenonError* error) {
  return guard(error, [&] {
    *required(context, "the place for the context") = nullptr;
    *context = new TenonContext{required(engine, "the engine")->engine};
  });
}

void tenon_context_free(TenonContext* context) {
  delete context;
}

TenonStatus tenon_run(TenonContext* context, const TenonArray* inputs, size_t input_count,
                      const TenonRunOptions* options, TenonError* error) {
  return guard(error, [&] {
    required(context, "the context");
    // The caller's arrays may be the latest results, so those last to the end of this run.
    const Tensors earlier = std::exchange(context->latest, {});
    const std::vector<TenonArray> earlier_views = std::exchange(context->results, {});
    const TenonRunOptions given = or_defaults(options);
    if (!(given.timeout >= 0)) invalid("the timeout must be 0 or more, not {}", given.timeout);
    RunOptions running{.stream = given.stream};
    if (given.timeout > 0) running.deadline = deadline_after(given.timeout);

    context->latest =
        context->context.run(to_tensors(inputs, input_count, "input"),
                             to_tensors(given.buffers, given.buffer_count, "buffer"), running);
    context->results.reserve(context->engine.outputs().size());
    for (const TensorInfo& info : context->engine.outputs()) {
      context->results.push_back(to_array(info.name, context->latest.at(info.name)));
    }
  });
}

const TenonArray* tenon_result(const TenonContext* context, size_t index) {
  const bool exists = context != nullptr && index < context->results.size();
  return exists ? &context->results[index] : nullptr;
}
