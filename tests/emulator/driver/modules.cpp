#include <dlfcn.h>

#include <cstring>

#include "driver/driver.h"
#include "scratch.h"

namespace emulator {
namespace {

/// The lines of the kernel's source that the backtrace passes through.
std::string source_lines(const Function& function, const std::vector<void*>& backtrace) {
  const auto library_of = [](const void* address) {
    Dl_info information{};
    dladdr(address, &information);
    return static_cast<const char*>(information.dli_fbase);
  };
  const char* base = library_of(function.kernel);
  std::ostringstream addresses;
  for (const void* frame : backtrace) {
    if (library_of(frame) != base) continue;
    // A frame's address is that after a call, unless it is that of a trap (ud2).
    const auto* code = static_cast<const char*>(frame);
    addresses << ' ' << std::hex << code - base - (std::memcmp(code, "\x0F\x0B", 2) == 0 ? 0 : 1);
  }
  if (addresses.str().empty()) return "";
  const Scratch scratch;
  scratch.write("kernel.so", function.module->library);
  std::string lines = "\n";
  scratch.run("addr2line -sie kernel.so" + addresses.str() + " | sed '/^prelude/d; s/^/  at /'",
              lines);
  return lines;
}

void check_limits(const Launch& launch, const Function& function) {
  const auto within = [](uint64_t value, uint64_t most, const std::string& what) {
    require(value >= 1 && value <= most,
            what + " must be from 1 to " + std::to_string(most) + ", not " + std::to_string(value));
  };
  const int bound = function.kernel->most_threads;
  within(launch.grid.x, 0x7FFFFFFF, "the grid's x");
  within(launch.grid.y, 0xFFFF, "the grid's y");
  within(launch.grid.z, 0xFFFF, "the grid's z");
  within(launch.block.z, 64, "a block's z");
  within(uint64_t{launch.block.x} * launch.block.y * launch.block.z,
         bound > 0 ? std::min(bound, 1024) : 1024, "a block's threads");
  within(launch.cluster, launch.architecture < 90 ? 1 : (function.large_clusters ? 16 : 8),
         "a cluster's blocks");
  require(launch.grid.x % launch.cluster == 0, "the grid is no multiple of the cluster");
  require(launch.shared_bytes >= 0 && launch.shared_bytes <= function.dynamic_shared_bytes,
          "the function may not have " + std::to_string(launch.shared_bytes) + " shared bytes");
  size_t bytes = 0;
  for (const auto& parameter : launch.parameters) bytes += parameter.size();
  require(bytes <= 32764, "the parameters are too large");
}

}  // namespace

KernelWork::KernelWork(const api::KernelNode& node)
    : function_(reinterpret_cast<const Function*>(node.function)) {
  require(node.function != nullptr && node.extra == nullptr, "give a function, and no extras");
  const Function& function = *function_;
  const bool raised = function.dynamic_shared_bytes != Function{}.dynamic_shared_bytes;
  launch_ = {.kernel = function.kernel,
             .architecture = architecture(),
             .grid = {node.grid.x, node.grid.y, node.grid.z},
             .block = {node.block.x, node.block.y, node.block.z},
             .cluster = std::max(function.kernel->cluster, 1),
             .shared_bytes = static_cast<int>(node.shared_bytes),
             .shared_limit = raised ? most_shared_bytes() : function.dynamic_shared_bytes};
  for (int i = 0; function.kernel->parameter_bytes[i] != 0; ++i) {
    const auto* bytes = static_cast<const char*>(node.parameters[i]);
    launch_.parameters.emplace_back(bytes, bytes + function.kernel->parameter_bytes[i]);
  }
  check_limits(launch_, function);
}

Work KernelWork::start_early() const {
  const auto execution = std::make_shared<Execution>(launch_);
  execution->start_early();
  return [this, execution] { finish(*execution); };
}

void KernelWork::operator()() const {
  Execution execution(launch_);
  finish(execution);
}

void KernelWork::finish(Execution& execution) const {
  if (const auto fault = execution.finish()) {
    throw Failure{kLaunchFailed, fault->message + source_lines(*function_, fault->backtrace)};
  }
}

EMULATOR_EXPORT cuModuleLoadData(Module** module, const char* image) {
  return serve([&] {
    ImageHeader header;
    require(std::strncmp(image, header.magic, sizeof(header.magic)) == 0,
            "the emulator runs only what its own NVRTC compiled", kInvalidImage);
    std::memcpy(&header, image, sizeof(header));
    require(header.architecture == architecture(), "the kernel is for another GPU", kNoBinary);
    const std::string library(image + sizeof(header), header.library_bytes);
    const Scratch scratch;
    scratch.write("kernel.so", library);
    void* handle = dlopen(scratch.path("kernel.so").c_str(), RTLD_NOW);
    if (handle == nullptr) throw Failure{kInvalidImage, dlerror()};
    *module = new Module{library, handle};
  });
}

EMULATOR_EXPORT cuModuleUnload(Module* module) {
  return serve([&] {
    synchronize_device();
    dlclose(module->handle);
    delete module;
  });
}

EMULATOR_EXPORT cuModuleGetFunction(Function** function, Module* module, const char* name) {
  return serve([&] {
    const void* kernel = dlsym(module->handle, ("emulated_" + std::string(name)).c_str());
    require(kernel != nullptr, "the module has no kernel " + std::string(name), kNotFound);
    const Function found{module, static_cast<const Kernel*>(kernel)};
    *function = &module->functions.try_emplace(name, found).first->second;
  });
}

EMULATOR_EXPORT cuFuncSetAttribute(Function* function, api::FunctionAttribute attribute,
                                   int value) {
  return serve([&] {
    if (attribute == api::FunctionAttribute::dynamic_shared_bytes) {
      require(value <= most_shared_bytes(), std::to_string(value) + " shared bytes are too many");
      function->dynamic_shared_bytes = value;
    } else if (attribute == api::FunctionAttribute::large_clusters) {
      function->large_clusters = value != 0;
    }
  });
}

EMULATOR_EXPORT cuLaunchKernelEx(const api::LaunchConfig* config, api::Function function,
                                 void** parameters, void** extra) {
  return serve([&] {
    enqueue(reinterpret_cast<Stream*>(config->stream),
            KernelWork(
                {function, config->grid, config->block, config->shared_bytes, parameters, extra}));
  });
}

}  // namespace emulator
