#include "hosts/tensorrt_double.h"

#include <dlfcn.h>

#include <cstring>
#include <deque>
#include <functional>
#include <utility>

#include "base/fail.h"

namespace tenon::test {
namespace {

using namespace nvinfer1;

struct Log final : ILogger, ILoggerFinder {
  std::string text;

  void log(Severity /*severity*/, const char* message) noexcept override {
    text.append(message).append("\n");
  }
  ILogger* findLogger() override { return this; }
} the_log;

void expect(bool condition, std::string_view step) {
  if (!condition) invalid("{} failed: {}", step, take_log());
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
}

template <class Capability>
Capability& capability(IPluginV3& plugin, PluginCapabilityType type) {
  return *static_cast<Capability*>(plugin.getCapabilityInterface(type));
}

IPluginV3OneRuntime& runtime_of(IPluginV3& plugin) {
  return capability<IPluginV3OneRuntime>(plugin, PluginCapabilityType::kRUNTIME);
}

nvinfer1::Dims dims_of(const Shape& shape) {
  nvinfer1::Dims dims{static_cast<int32_t>(shape.size())};
  std::ranges::copy(shape, dims.d);
  return dims;
}

DType to_dtype(DataType type) {
  const std::map<DataType, DType> types{{DataType::kFLOAT, DType::f32},
                                        {DataType::kHALF, DType::f16},
                                        {DataType::kINT32, DType::i32},
                                        {DataType::kINT64, DType::i64}};
  return types.at(type);
}

/// Memory on the GPU, with a pattern after its end.
class Buffer {
 public:
  explicit Buffer(size_t bytes) : bytes_(bytes) {
    check(cudaMalloc(&data_, bytes + kGuard));
    check(cudaMemset(data_, kPattern, bytes + kGuard));
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  void* data() const { return data_; }
  void check_guard() const {
    std::vector<uint8_t> guard(kGuard);
    check(cudaMemcpy(guard.data(), static_cast<char*>(data_) + bytes_, kGuard, cudaMemcpyDefault));
    expect(std::ranges::count(guard, kPattern) == kGuard, "staying inside its buffers");
  }

 private:
  static constexpr size_t kGuard = 4096;
  static constexpr uint8_t kPattern = 0xa5;

  size_t bytes_;
  void* data_ = nullptr;
};

void on_own_stream(bool captured, const std::function<void(cudaStream_t)>& enqueue) {
  check(cudaDeviceSynchronize());
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  if (captured) check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue(stream);
  if (captured) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    check(cudaGraphLaunch(executable, stream));
    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(graph));
  }
  check(cudaStreamSynchronize(stream));
  check(cudaStreamDestroy(stream));
}

/// The plugin that an engine makes from its plan. The builder's is gone by then.
std::unique_ptr<IPluginV3> restore(IPluginCreatorV3One& creator, std::unique_ptr<IPluginV3> built) {
  const PluginFieldCollection* saved = runtime_of(*built).getFieldsToSerialize();
  expect(saved != nullptr, "getFieldsToSerialize");
  std::vector<PluginField> fields(saved->fields, saved->fields + saved->nbFields);
  std::deque<std::string> plan;
  for (PluginField& field : fields) {
    const bool words =
        field.type == PluginFieldType::kINT32 || field.type == PluginFieldType::kFLOAT32;
    field.name = plan.emplace_back(field.name).c_str();
    field.data =
        plan.emplace_back(static_cast<const char*>(field.data), field.length * (words ? 4 : 1))
            .data();
  }
  built.reset();
  const PluginFieldCollection collection{static_cast<int32_t>(fields.size()), fields.data()};
  std::unique_ptr<IPluginV3> restored(
      creator.createPlugin("layer", &collection, TensorRTPhase::kRUNTIME));
  expect(restored != nullptr, "createPlugin from the plan");
  return restored;
}

}  // namespace

/// A dimension is a function of the inputs' shapes and of the size tensors.
class Layer::Expressions final : public IExprBuilder, apiv::VExprBuilder {
 public:
  using Function = std::function<int64_t(std::span<const Shape>, std::span<const Tensor>)>;

  Expressions() { mImpl = this; }

  const IDimensionExpr* make(Function function, bool fixed) {
    return &dimensions_.emplace_back(std::move(function), fixed);
  }
  static const Function& function_of(const IDimensionExpr& dimension) {
    return static_cast<const Dimension&>(dimension).function;
  }

  const IDimensionExpr* constant(int64_t value) override {
    return make([value](auto, auto) { return value; }, true);
  }
  const IDimensionExpr* operation(DimensionOperation kind, const IDimensionExpr& first,
                                  const IDimensionExpr& second) override {
    const auto function = [kind, &first, &second](auto inputs, auto outputs) -> int64_t {
      const int64_t a = function_of(first)(inputs, outputs);
      const int64_t b = function_of(second)(inputs, outputs);
      switch (kind) {
        case DimensionOperation::kSUM: return a + b;
        case DimensionOperation::kSUB: return a - b;
        case DimensionOperation::kPROD: return a * b;
        case DimensionOperation::kMAX: return std::max(a, b);
        case DimensionOperation::kMIN: return std::min(a, b);
        case DimensionOperation::kEQUAL: return a == b;
        case DimensionOperation::kFLOOR_DIV: return a / b - (a % b < 0);
        default: unsupported("the double lacks this operation");
      }
    };
    return make(function, first.isConstant() && second.isConstant());
  }
  const IDimensionExpr* declareSizeTensor(int32_t output, const IDimensionExpr& /*usual*/,
                                          const IDimensionExpr& most) override {
    const auto function = [output, &most](auto inputs, std::span<const Tensor> outputs) -> int64_t {
      return outputs.empty() ? function_of(most)(inputs, outputs)
                             : outputs[output].values<int32_t>()[0];
    };
    return make(function, false);
  }

 private:
  struct Dimension final : IDimensionExpr, apiv::VDimensionExpr {
    Function function;
    bool fixed;

    Dimension(Function function, bool fixed) : function(std::move(function)), fixed(fixed) {
      mImpl = this;
    }
    bool isConstant() const override { return fixed; }
    int64_t getConstantValue() const override { return function({}, {}); }
    bool isSizeTensor() const override { return false; }
  };

  std::deque<Dimension> dimensions_;
};

IPluginCreatorV3One* find_creator(const char* library, std::string_view space,
                                  std::string_view name, std::string_view version) {
  void* handle = dlopen(library, RTLD_NOW);
  if (handle == nullptr) throw Error(dlerror());
  reinterpret_cast<void (*)(ILoggerFinder*)>(dlsym(handle, "setLoggerFinder"))(&the_log);
  using Entry = IPluginCreatorInterface* const* (*)(int32_t&);
  int32_t count = 0;
  const auto* creators = reinterpret_cast<Entry>(dlsym(handle, "getCreators"))(count);
  for (IPluginCreatorInterface* each : std::span(creators, count)) {
    auto* creator = static_cast<IPluginCreatorV3One*>(each);
    if (creator->getPluginNamespace() == space && creator->getPluginName() == name &&
        creator->getPluginVersion() == version) {
      return creator;
    }
  }
  return nullptr;
}

std::string take_log() {
  return std::exchange(the_log.text, "");
}

bool has_gpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

Layer::Layer(IPluginCreatorV3One& creator, const std::vector<PluginField>& fields,
             std::vector<LayerInput> inputs)
    : inputs_(std::move(inputs)), expressions_(std::make_unique<Expressions>()) {
  const PluginFieldCollection collection{static_cast<int32_t>(fields.size()), fields.data()};
  std::unique_ptr<IPluginV3> plugin(
      creator.createPlugin("layer", &collection, TensorRTPhase::kBUILD));
  expect(plugin != nullptr, "createPlugin");
  const auto& core = capability<IPluginV3OneCore>(*plugin, PluginCapabilityType::kCORE);
  expect(std::strcmp(core.getPluginName(), creator.getPluginName()) == 0 &&
             std::strcmp(core.getPluginVersion(), creator.getPluginVersion()) == 0 &&
             std::strcmp(core.getPluginNamespace(), creator.getPluginNamespace()) == 0,
         "naming itself as its creator does");

  plugin.reset(plugin->clone());
  describe_outputs(capability<IPluginV3OneBuild>(*plugin, PluginCapabilityType::kBUILD));
  plugin.reset(plugin->clone());
  configure(capability<IPluginV3OneBuild>(*plugin, PluginCapabilityType::kBUILD));
  attached_.reset(runtime_of(*restore(creator, std::move(plugin))).attachToContext(nullptr));
  expect(attached_ != nullptr, "attachToContext");
}

Layer::~Layer() = default;

void Layer::describe_outputs(IPluginV3OneBuild& plugin) {
  std::vector<DataType> types;
  std::vector<DimsExprs> shapes;
  for (const auto& [type, declared, most] : inputs_) {
    DimsExprs& dims = shapes.emplace_back(DimsExprs{static_cast<int32_t>(declared.size())});
    for (int axis = 0; axis < dims.nbDims; ++axis) {
      const auto free = [axis, input = types.size()](auto inputs, auto) {
        return inputs[input][axis];
      };
      dims.d[axis] = declared[axis] < 0 ? expressions_->make(free, false)
                                        : expressions_->constant(declared[axis]);
    }
    types.push_back(type);
  }
  const int32_t count = plugin.getNbOutputs();
  output_types_.resize(count);
  output_dims_.resize(count);
  expect(plugin.getOutputDataTypes(output_types_.data(), count, types.data(), types.size()) == 0,
         "getOutputDataTypes");
  expect(plugin.getOutputShapes(shapes.data(), shapes.size(), nullptr, 0, output_dims_.data(),
                                count, *expressions_) == 0,
         "getOutputShapes");
}

void Layer::configure(IPluginV3OneBuild& plugin) {
  std::vector<DynamicPluginTensorDesc> tensors;
  const auto add = [&](DataType type, const Shape& declared, const Shape& most) {
    tensors.push_back({{dims_of(declared), type}, dims_of(most), dims_of(most), dims_of(most)});
  };
  std::vector<Shape> largest;
  for (const auto& [type, declared, most] : inputs_)
    add(type, declared, largest.emplace_back(most));
  for (const Shape& most : output_shapes(largest)) {
    add(output_types_[tensors.size() - inputs_.size()], Shape(most.size(), -1), most);
  }
  const auto inputs = static_cast<int32_t>(inputs_.size());
  const auto outputs = static_cast<int32_t>(output_types_.size());
  for (int32_t position = 0; position < inputs + outputs; ++position) {
    const auto supports = [&](TensorFormat format) {
      tensors[position].desc.format = format;
      return plugin.supportsFormatCombination(position, tensors.data(), inputs, outputs);
    };
    expect(!supports(TensorFormat::kCHW32) && supports(TensorFormat::kLINEAR),
           "supportsFormatCombination");
  }
  expect(plugin.configurePlugin(tensors.data(), inputs, &tensors[inputs], outputs) == 0,
         "configurePlugin");
  workspace_bytes_ = plugin.getWorkspaceSize(tensors.data(), inputs, &tensors[inputs], outputs);
  expect(plugin.getNbTactics() == 0, "getNbTactics");
}

std::vector<Shape> Layer::output_shapes(std::span<const Shape> inputs,
                                        std::span<const Tensor> outputs) const {
  std::vector<Shape> shapes;
  for (const DimsExprs& dims : output_dims_) {
    Shape& shape = shapes.emplace_back();
    for (const IDimensionExpr* dim : std::span(dims.d, dims.nbDims)) {
      shape.push_back(Expressions::function_of(*dim)(inputs, outputs));
    }
  }
  return shapes;
}

std::vector<Tensor> Layer::run(std::span<const Tensor> inputs, bool captured) {
  std::deque<Buffer> buffers;
  std::vector<void*> pointers;
  std::vector<PluginTensorDesc> descs;
  const auto add = [&](const Tensor& tensor, DataType type) {
    descs.push_back({dims_of(tensor.shape()), type, TensorFormat::kLINEAR});
    return pointers.emplace_back(buffers.emplace_back(tensor.bytes()).data());
  };
  std::vector<Shape> shapes;
  for (const Tensor& input : inputs) {
    check(cudaMemcpy(add(input, inputs_[shapes.size()].type), input.data(), input.bytes(),
                     cudaMemcpyDefault));
    shapes.push_back(input.shape());
  }
  std::vector<Tensor> outputs;
  for (const Shape& shape : output_shapes(shapes)) {
    const DataType type = output_types_[outputs.size()];
    add(outputs.emplace_back(to_dtype(type), shape), type);
  }
  void* workspace = buffers.emplace_back(workspace_bytes_).data();

  IPluginV3OneRuntime& plugin = runtime_of(*attached_);
  const size_t count = inputs.size();
  expect(plugin.setTactic(0) == 0, "setTactic");
  expect(plugin.onShapeChange(descs.data(), count, &descs[count], outputs.size()) == 0,
         "onShapeChange");
  on_own_stream(captured, [&](cudaStream_t stream) {
    expect(plugin.enqueue(descs.data(), &descs[count], pointers.data(), &pointers[count], workspace,
                          stream) == 0,
           "enqueue");
  });

  std::ranges::for_each(buffers, &Buffer::check_guard);
  for (size_t index = 0; index < outputs.size(); ++index) {
    check(cudaMemcpy(outputs[index].data(), pointers[count + index], outputs[index].bytes(),
                     cudaMemcpyDefault));
  }
  std::vector<Tensor> results;
  for (const Shape& shape : output_shapes(shapes, outputs)) {
    const Tensor& room = outputs[results.size()];
    results.emplace_back(room.dtype(), shape, room.data(), std::make_shared<Tensor>(room));
  }
  return results;
}

}  // namespace tenon::test
