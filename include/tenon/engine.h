#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "tenon/engine_file.h"
#include "tenon/op/module.h"
#include "tenon/pipeline.h"
#include "tenon/tensor.h"

namespace tenon {

/// Precisions by the names of ONNX nodes, which may have a shell's wildcards.
using Pins = std::map<std::string, std::string>;

struct Options {
  /// "cpu", "cuda" or "cuda:N".
  std::string device = "cpu";
  /// "fp32" or "half"; on a GPU also "tf32".
  std::string precision = "fp32";
  /// 0 stands for the cores that this process may really use.
  int threads = 0;
  /// How many plans the engine keeps. Each set of input shapes needs one, and one more for each
  /// place where the model's shapes or path depend on data.
  size_t max_plans = 256;
  /// Shared libraries of operators to open for this engine. Nothing else is ever opened.
  std::vector<std::filesystem::path> plugins;
  /// More operators: by default, those that the macros define in the caller's own executable or
  /// shared library.
  std::vector<op::Definition> operators = op::defined_here();
  /// A GPU architecture such as "sm_90", to compile for with no GPU present. Such an engine can be
  /// prepared and saved, but not run.
  std::string architecture;
  /// A file of tuned choices of GPU kernels. It is read if it exists, and `tune` updates it.
  std::filesystem::path choices;
  /// Steps before and after the network. They become a part of its graph, and are saved with it.
  std::optional<ImageInput> image;
  Answer answer;
  /// Nodes that compute in "fp32", whatever the model's types, its quantisation or `precision`.
  Pins pins;
};

/// How one run is ordered with the caller's own work on a GPU, and how it can be stopped.
struct RunOptions {
  /// The `cudaStream_t` on which tensors on the device are ready and results are wanted. Null is
  /// the default stream.
  void* stream = nullptr;
  /// A run that has passed this throws `Error` before its next plan, such as a loop's next turn.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  /// Called at the same places, about 20 times a second of a long run. It may throw to stop the
  /// run.
  std::function<void()> poll;
};

/// Told how many of all parts of a long job are done. It may throw to stop the job.
using Progress = std::function<void(int64_t done, int64_t all)>;

/// A fixed size, or the symbol or expression that gives it, such as "batch".
using Dimension = std::variant<int64_t, std::string>;

/// An input or output of a model.
struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  std::vector<Dimension> shape;
};

/// What the header of an ONNX model says of it.
struct Provenance {
  std::string producer;
  std::string domain;
  int64_t version = 0;
  std::string description;
  std::string graph_name;
  std::string graph_description;
};

/// Tensors by name.
using Tensors = std::map<std::string, Tensor, std::less<>>;

/// Shapes by name.
using Shapes = std::map<std::string, Shape, std::less<>>;

/// One step of a run.
struct ProfiledStep {
  std::string kernel;
  /// The names of the ONNX nodes whose work this step does, and their operators in the same order.
  std::vector<std::string> nodes;
  std::vector<std::string> operators;
  /// The shapes of the main input and the output.
  std::string detail;
  double flops = 0;
  double bytes = 0;
  /// The least time in which this hardware could do that arithmetic and move those bytes.
  double floor_seconds = 0;
  /// The median over the runs.
  double seconds = 0;
};

namespace engine {
struct Model;
class Runner;
}  // namespace engine

/// One caller's working memory, to be used by one thread at a time. It keeps the model alive, and
/// still works after a run has thrown.
class TENON_API Context {
 public:
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// Returns every output. Those named in `out` are written to the caller's tensors, which must
  /// have the right type and shape, and may overlap inputs but not each other. The rest own fresh
  /// memory, which outlives the engine: on the GPU if an input is there, and else on the host. If
  /// all tensors are on the GPU, this may return before the work on the stream is done.
  Tensors run(const Tensors& inputs, const Tensors& out = {}, const RunOptions& options = {});

  /// Runs once to warm up, then `runs` times with a clock around each step.
  std::vector<ProfiledStep> profile(const Tensors& inputs, int runs = 10);

 private:
  friend class Engine;
  explicit Context(std::shared_ptr<engine::Model> model);

  std::unique_ptr<engine::Runner> runner_;
};

/// A model, ready to run on one device. Copies share it, and any number of threads may use it.
class TENON_API Engine {
 public:
  /// For `load`.
  explicit Engine(std::shared_ptr<engine::Model> model);

  /// In the model's order.
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;

  Context context() const;

  /// Plans for inputs of these shapes and packs their weights, as a first run would. Inputs of a
  /// fixed shape may be left out.
  void prepare(const Shapes& shapes) const;
  /// Times candidate kernels for inputs of these shapes on the GPU, and keeps the fastest.
  void tune(const Shapes& shapes, const Progress& progress = {}) const;
  /// Writes an engine file, atomically. It holds the packed weights of all that has been run or
  /// prepared, and of all whose shapes are fixed. Without `metadata`, it keeps this engine's.
  void save(const std::filesystem::path& path) const;
  void save(const std::filesystem::path& path, const Metadata& metadata) const;
  /// That of the engine file, or the `metadata_props` of the ONNX model.
  const Metadata& metadata() const;
  /// Empty unless this was loaded from ONNX.
  const Provenance& provenance() const;

  int threads() const;
  /// What the kernels use, such as "AVX2" or "sm_90".
  std::string instruction_set() const;
  /// The optimised graph, one line per node.
  std::string graph_text() const;
  /// The number of nodes of each primitive in the optimised graph and its branches.
  std::map<std::string, int> primitive_counts() const;
  /// At most `Options::max_plans`.
  size_t cached_plans() const;
  /// Drops all plans and the packed weights that only they use, and gives freed memory back to the
  /// system. Later runs plan again. A context's own memory goes when the context does.
  void release_memory() const;
  /// For the functions of tenon/export.h.
  const engine::Model& model() const { return *model_; }

 private:
  std::shared_ptr<engine::Model> model_;
};

/// Maps an engine file; or reads an ONNX file, with its external data, and optimises it.
TENON_API Engine load(const std::filesystem::path& path, const Options& options = {});

/// Reads an engine or an ONNX model from memory, which is not needed afterwards.
TENON_API Engine load(std::span<const std::byte> bytes, const Options& options = {});

/// An engine that only takes the steps of `options.image`, and gives the tensor for such an input.
TENON_API Engine preprocessor(const TensorInfo& input, const Options& options);

}  // namespace tenon
