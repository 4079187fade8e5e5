// The entry of a custom-operator library for ONNX Runtime's CPU provider.

#include <algorithm>
#include <limits>

#include "onnxruntime/inference.h"
#include "onnxruntime/kernel.h"

namespace tenon::hosts::onnxruntime {
namespace {

/// Its schema takes inputs and outputs of any types, and leaves the checks to the operator. They
/// are optional rather than variadic, since ONNX Runtime then has a type for outputs of unknown
/// shape.
struct CustomOp : OrtCustomOp {
  const Operator& exposed;
  std::string name;

  static const CustomOp& of(const OrtCustomOp* op) { return *static_cast<const CustomOp*>(op); }

  explicit CustomOp(const Operator& given) : OrtCustomOp{}, exposed(given), name(to_string(given)) {
    version = kApiVersion;
    GetName = [](const OrtCustomOp* op) { return of(op).exposed.name.c_str(); };
    GetStartVersion = [](const OrtCustomOp* op) {
      return static_cast<int>(std::min<int64_t>(of(op).exposed.version, kLastVersion));
    };
    GetEndVersion = [](const OrtCustomOp*) { return kLastVersion; };
    GetExecutionProviderType = [](const OrtCustomOp*) -> const char* { return nullptr; };
    GetInputMemoryType = [](const OrtCustomOp*, size_t) { return OrtMemTypeDefault; };

    GetInputTypeCount = GetOutputTypeCount = [](const OrtCustomOp*) { return kMostTensors; };
    GetInputType = GetOutputType = [](const OrtCustomOp*, size_t) {
      return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    };
    GetInputCharacteristic =
        GetOutputCharacteristic = [](const OrtCustomOp*, size_t) { return INPUT_OUTPUT_OPTIONAL; };

    InferOutputShapeFn = [](const OrtCustomOp* op, OrtShapeInferContext* context) {
      return guard(of(op).name, [&] { infer_outputs(of(op).exposed, context); });
    };
    CreateKernelV2 = [](const OrtCustomOp* op, const OrtApi*, const OrtKernelInfo* info,
                        void** kernel) {
      return guard(of(op).name, [&] { *kernel = new Kernel(of(op).exposed, info); });
    };
    KernelComputeV2 = [](void* given, OrtKernelContext* context) {
      Kernel& kernel = *static_cast<Kernel*>(given);
      return guard(kernel.name(), [&] { kernel.compute(context); });
    };
    KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  }

  static constexpr size_t kMostTensors = 32;
  static constexpr int kLastVersion = std::numeric_limits<int>::max();
};

/// ONNX Runtime keeps one schema for a name, so it gets only the newest version. It then refuses a
/// model of an older one.
bool is_superseded(const Operator& exposed) {
  return std::ranges::any_of(library_operators(), [&](const Operator& other) {
    return other.domain == exposed.domain && other.name == exposed.name &&
           other.version > exposed.version;
  });
}

class Domains {
 public:
  Domains() {
    for (const Operator& exposed : library_operators()) {
      if (is_superseded(exposed)) continue;
      OrtCustomOpDomain*& domain = domains_[exposed.domain];
      if (domain == nullptr) check(api().CreateCustomOpDomain(exposed.domain.c_str(), &domain));
      check(api().CustomOpDomain_Add(domain, &ops_.emplace_back(exposed)));
    }
  }

  void add_to(OrtSessionOptions* options) const {
    for (const auto& [name, domain] : domains_) check(api().AddCustomOpDomain(options, domain));
  }

 private:
  std::deque<CustomOp> ops_;
  std::map<std::string, OrtCustomOpDomain*> domains_;
};

}  // namespace
}  // namespace tenon::hosts::onnxruntime

extern "C" TENON_API OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                  const OrtApiBase* base) {
  using namespace tenon::hosts::onnxruntime;
  if (!connect(*base)) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "Tenon's operators need ONNX Runtime 1.23");
  }
  return guard("Tenon's operators", [&] {
    // Never freed: sessions point into it, and may outlive static objects.
    static const auto* const domains = new Domains();
    domains->add_to(options);
  });
}
