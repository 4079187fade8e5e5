#include "cuda/backend.h"

#include <ranges>
#include <set>
#include <sstream>

#include "base/cores.h"
#include "base/fail.h"
#include "cuda/driver/files.h"
#include "cuda/plan/primitives.h"
#include "cuda/run/choices_file.h"
#include "cuda/run/gpu_bench.h"
#include "cuda/run/gpu_plan.h"
#include "cuda/run/relay.h"

namespace tenon::cuda {
namespace {

constexpr std::string_view kKernelBlob = "kernel ";

Blob make_blob(std::string name, std::string_view bytes) {
  Tensor contents(DType::u8, {std::ssize(bytes)});
  std::ranges::copy(bytes, static_cast<char*>(contents.data()));
  return {std::move(name), std::move(contents)};
}

/// Tells a segment's shapes apart. If two graphs share one, that costs only a draft.
std::string signature_of(const Graph& graph, const Bindings& bindings = {}) {
  std::string text;
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      text += port.name + ':';
      for (const Dim& dim : graph.type(port.value).shape) {
        text += std::to_string(dim.substitute(bindings).value()) + ' ';
      }
    }
  }
  return digest_of(text);
}

std::string_view name_of(Precision precision) {
  if (precision == Precision::fp32) return "fp32";
  return precision == Precision::tf32 ? "tf32" : "half";
}

[[noreturn]] void refuse_without_gpu(std::string_view action, std::string_view architecture) {
  unsupported("this engine only compiles for {}, and cannot {}. Load it with no architecture.",
              architecture, action);
}

struct NoWorkspace final : Workspace {
  explicit NoWorkspace(std::string architecture) : architecture(std::move(architecture)) {}
  void begin(std::optional<void*> /*stream*/) override { refuse_without_gpu("run", architecture); }

  std::string architecture;
};

class CudaBackend final : public Backend {
 public:
  CudaBackend(const BackendOptions& options, const Gpu* gpu)
      : device_{Device::Kind::cuda, options.index},
        threads_(options.threads > 0 ? options.threads : usable_cores()),
        choices_file_(options.choices),
        factory_(gpu, gpu != nullptr ? gpu->target() : typical_target(*options.architecture),
                 options.precision),
        // Most cores stay with the runs that go on meanwhile.
        promoter_(factory_, std::max(threads_ / 4, 1)) {
    if (!choices_file_.empty()) set_choices(read_choices(choices_file_, cache_name()));
  }

  std::shared_ptr<const Plan> plan(const Graph& graph, Occasion occasion) override {
    if (occasion == Occasion::only) return exact_plan(factory_.draft(graph, true, *choices()));
    if (occasion != Occasion::declared && had_exact_kernels(graph)) {
      if (Executable exact = draft_exact(graph); exact.is_compiled()) {
        return exact_plan(std::move(exact));
      }
    }

    Executable generic = factory_.draft(graph, false, *choices());
    // The first shape gets its own kernels if the caller has to wait for the compiler anyway.
    if (occasion == Occasion::declared || (occasion == Occasion::first && !generic.is_compiled())) {
      Executable exact = draft_exact(graph);
      factory_.compile(std::array<const Executable*, 2>{&exact, &generic}, threads_);
      auto plan = exact_plan(std::move(exact));
      keep_ready(std::move(generic));
      return plan;
    }
    return generic_plan(std::move(generic), graph, 0);
  }

  Outline outline(const Graph& graph, const Bindings& sizes) override {
    std::optional<Division> division = divide(graph, factory_.precision);
    if (!division) return {};
    const auto relay = std::make_shared<const Relay>(factory_, std::move(*division), threads_);
    // An engine file has the parts' kernels too, and should start without loading them.
    if (factory_.has_compiled()) relay->compile(sizes);
    return [this, relay, whole = std::make_shared<const Graph>(graph)](
               const Bindings& bindings) -> std::shared_ptr<const Plan> {
      std::optional<Relay::Layout> layout = relay->lay_out(bindings);
      if (!layout || had_exact_kernels(*whole, bindings)) return nullptr;
      return std::make_shared<RelayPlan>(
          relay, std::move(*layout), [this, whole, bindings](int64_t earlier_runs) {
            const Graph fixed = with_sizes(*whole, bindings);
            return generic_plan(factory_.draft(fixed, false, {}), fixed, earlier_runs);
          });
    };
  }

  std::optional<Graph> bounded(const Node& node, std::span<const Type> inputs) const override {
    return bounded_graph(node, inputs);
  }

  bool tune(const Graph& graph, const Factory::Progress& progress) override {
    if (factory_.gpu == nullptr) refuse_without_gpu("time kernels", target());
    const std::scoped_lock lock(tuning_);
    // A file that cannot be written should say so before the work.
    if (!choices_file_.empty()) update_choices(choices_file_, cache_name(), {});
    const Gpu::Scope current(factory_.gpu);
    GpuBench bench(factory_, graph, threads_);
    set_choices(cuda::tune(bench, *choices(), progress));
    if (!choices_file_.empty()) update_choices(choices_file_, cache_name(), *choices());
    return true;
  }

  std::unique_ptr<Workspace> workspace() const override {
    if (factory_.gpu == nullptr) return std::make_unique<NoWorkspace>(target());
    const Gpu::Scope current(factory_.gpu);
    return std::make_unique<GpuWorkspace>(*factory_.gpu, threads_);
  }

  int threads() const override { return threads_; }
  std::string target() const override { return architecture_name(factory_.target.architecture); }
  std::string cache_name() const override {
    return fmt::format("{} {}", target(), name_of(factory_.precision));
  }
  Device device() const override { return device_; }

  std::vector<PackedWeights> packs() override { return factory_.packs.all(); }
  void offer(PackedWeights pack, std::function<bool()> is_intact) override {
    factory_.packs.offer(std::move(pack), std::move(is_intact));
  }

  std::vector<Blob> blobs() override {
    std::vector<Blob> blobs{make_blob("choices", format_choices(cache_name(), *choices()))};
    for (const auto& [digest, kernel] : factory_.kernels.all()) {
      blobs.push_back(make_blob(std::string(kKernelBlob) + digest, kernel->code()));
    }
    const std::scoped_lock lock(mutex_);
    blobs.push_back(make_blob("shapes", fmt::to_string(fmt::join(exact_shapes_, " "))));
    blobs.push_back(make_blob("target", format_target(factory_.target)));
    return blobs;
  }

  void restore(std::span<const Blob> blobs) override {
    for (const auto& [name, contents] : blobs) {
      const std::string bytes(static_cast<const char*>(contents.data()), contents.bytes());
      if (name.starts_with(kKernelBlob)) {
        factory_.kernels.restore(name.substr(kKernelBlob.size()), bytes);
      } else if (name == "choices") {
        Choices merged = *choices();
        merged.merge(parse_choices(cache_name(), bytes));
        set_choices(std::move(merged));
      } else if (name == "shapes") {
        for (const auto word : std::views::split(bytes, ' ')) {
          exact_shapes_.emplace(word.begin(), word.end());
        }
      } else if (name == "target") {
        restore_target(bytes);
      }
    }
  }

 private:
  static std::string format_target(const Target& target) {
    return fmt::format("{} {} {} {} {}", target.multiprocessors, target.shared_bytes,
                       target.l2_bytes, target.bytes_per_second, target.flops_per_second);
  }

  /// Plans must come out as they did for the saved kernels, even on a sibling of that GPU.
  void restore_target(const std::string& text) {
    Target saved = factory_.target;
    std::istringstream fields(text);
    fields >> saved.multiprocessors >> saved.shared_bytes >> saved.l2_bytes >>
        saved.bytes_per_second >> saved.flops_per_second;
    if (fields && saved.multiprocessors > 0 && saved.shared_bytes <= factory_.target.shared_bytes) {
      factory_.target = saved;
    }
  }

  std::shared_ptr<const Choices> choices() const {
    const std::scoped_lock lock(mutex_);
    return choices_;
  }

  void set_choices(Choices choices) {
    const std::scoped_lock lock(mutex_);
    choices_ = std::make_shared<const Choices>(std::move(choices));
  }

  bool had_exact_kernels(const Graph& graph, const Bindings& bindings = {}) const {
    const std::string signature = signature_of(graph, bindings);
    const std::scoped_lock lock(mutex_);
    return exact_shapes_.contains(signature);
  }

  /// For one of the many shapes that a segment may have.
  Executable draft_exact(const Graph& graph) {
    constexpr size_t kMostShapes = 4096;
    Executable exact = factory_.draft(graph, true, *choices());
    const std::scoped_lock lock(mutex_);
    if (exact_shapes_.size() < kMostShapes) exact_shapes_.insert(signature_of(graph));
    return exact;
  }

  std::shared_ptr<const Plan> exact_plan(Executable draft) {
    return std::make_shared<GpuPlan>(factory_, factory_.load(std::move(draft), threads_));
  }

  std::shared_ptr<const Plan> generic_plan(Executable draft, const Graph& graph,
                                           int64_t earlier_runs) {
    const auto promote = [this, graph](const std::shared_ptr<Slot>& slot) {
      promoter_.promote(slot, [&] { return draft_exact(graph); });
    };
    return std::make_shared<GpuPlan>(factory_, factory_.load(std::move(draft), threads_), promote,
                                     earlier_runs);
  }

  /// Holds the generic kernels' packs and constants on the GPU, for the shapes to come.
  void keep_ready(Executable generic) {
    std::string segment;
    for (const Step& step : generic.steps) segment += tenon::describe(step.origins);
    auto loaded = factory_.load(std::move(generic), threads_);
    const std::scoped_lock lock(mutex_);
    ready_[digest_of(segment)].swap(loaded);
  }

  Device device_;
  int threads_;
  std::filesystem::path choices_file_;
  Factory factory_;
  std::mutex tuning_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Choices> choices_ = std::make_shared<const Choices>();
  /// The signatures of the graphs for which exact kernels may be at hand.
  std::set<std::string> exact_shapes_;
  /// One generic executable for each segment.
  std::map<std::string, std::shared_ptr<const Executable>> ready_;

  Promoter promoter_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendOptions& options) {
  return std::make_unique<CudaBackend>(options,
                                       options.architecture ? nullptr : &Gpu::open(options.index));
}

}  // namespace tenon::cuda
