#include "context.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <deque>

#include "convert.h"
#include "device_array.h"
#include "dlpack.h"
#include "gil.h"
#include "tenon/deadline.h"

namespace tenon::python {
namespace {

nb::tuple step_to_python(const ProfiledStep& step) {
  return nb::make_tuple(step.kernel, to_list(step.nodes, to_python),
                        to_list(step.operators, to_python), step.detail, step.flops, step.bytes,
                        step.floor_seconds, step.seconds);
}

/// `numpy.ndarray`, from when the module is defined.
nb::handle numpy_array;

/// The caller's tensors for one run. The package passes on only NumPy's and those on a GPU.
struct Arguments {
  Arguments(const nb::dict& given_inputs, const nb::dict& given_out, std::optional<void*> given) {
    Importer importer(given);
    const auto take = [&](const nb::dict& objects, Tensors& tensors, auto import) {
      for (const auto& [key, object] : objects) {
        std::string name = from_python(key);
        Tensor tensor = nb::isinstance(object, numpy_array) ? to_tensor(name, object)
                                                            : (importer.*import)(name, object);
        if (tensor.device() != Device()) gpu = tensor.device();
        tensors.emplace(std::move(name), std::move(tensor));
      }
    };
    take(given_inputs, inputs, &Importer::input);
    take(given_out, out, &Importer::buffer);
    stream = importer.stream();
  }

  Tensors inputs;
  Tensors out;
  void* stream = nullptr;
  /// Set if any of the tensors is there.
  std::optional<Device> gpu;
};

/// Keeps the tensors of runs that a GPU may not have finished. Their library would otherwise hand
/// their memory to work on other streams.
class Unfinished {
 public:
  Unfinished() = default;
  Unfinished(const Unfinished&) = delete;
  Unfinished& operator=(const Unfinished&) = delete;

  ~Unfinished() {
    try {
      for (const Run& run : runs_) without_gil([&] { run.end.wait(); });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a GPU that has failed reads no more.
    }
  }

  void add(Arguments arguments, cuda::Event end) {
    runs_.push_back({std::move(arguments), std::move(end)});
    while (runs_.size() > 1 && runs_.front().end.is_done()) runs_.pop_front();
  }

 private:
  struct Run {
    Arguments arguments;
    cuda::Event end;
  };

  std::deque<Run> runs_;
};

/// A context that knows the model's order of outputs.
class BoundContext {
 public:
  explicit BoundContext(const Engine& engine) : context_(engine.context()) {
    for (const TensorInfo& info : engine.outputs()) {
      outputs_.emplace_back(info.name, to_python(info.name));
    }
  }

  nb::dict run(const nb::dict& inputs, const nb::dict& out, std::optional<uintptr_t> stream,
               std::optional<double> timeout) {
    Arguments given(inputs, out, stream ? std::optional(to_stream(*stream)) : std::nullopt);
    const RunOptions options{given.stream, timeout.and_then(deadline_after), check_signals};
    std::optional<cuda::Event> end;
    const Tensors results = without_gil([&] {
      Tensors tensors = context_.run(given.inputs, given.out, options);
      if (given.gpu) end.emplace(*given.gpu, given.stream);
      return tensors;
    });

    nb::dict arrays;
    for (const auto& [name, key] : outputs_) {
      const Tensor& result = results.at(name);
      if (given.out.contains(name)) {
        const nb::object buffer = out[key];
        if (end && nb::isinstance<DeviceArray>(buffer))
          nb::cast<DeviceArray&>(buffer).written = *end;
        arrays[key] = buffer;
      } else {
        arrays[key] = end && result.device() != Device() ? nb::cast(DeviceArray{result, *end})
                                                         : to_array(result);
      }
    }
    if (end) unfinished_.add(std::move(given), std::move(*end));
    return arrays;
  }

  nb::list profile(const nb::dict& inputs, int runs) {
    const Arguments given(inputs, {}, std::optional<void*>(nullptr));
    return to_list(without_gil([&] { return context_.profile(given.inputs, runs); }),
                   step_to_python);
  }

 private:
  Context context_;
  std::vector<std::pair<std::string, nb::str>> outputs_;
  Unfinished unfinished_;
};

}  // namespace

void define_context(nb::module_& module) {
  numpy_array = nb::getattr(nb::module_::import_("numpy"), "ndarray").release();
  nb::class_<BoundContext>(module, "Context")
      .def(nb::init<const Engine&>())
      .def("run", &BoundContext::run, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("profile", &BoundContext::profile);
}

}  // namespace tenon::python
