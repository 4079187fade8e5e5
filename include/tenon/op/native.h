#pragma once

#include "tenon/op/define.h"
#include "tenon/op/node.h"
#include "tenon/op/run.h"

namespace tenon::op {
namespace detail {

/// The functions of the C interface for a class as `native` describes it.
template <class Kernel>
struct Native {
  static constexpr bool kSaves = requires { &Kernel::save; };
  static constexpr bool kConfigures = requires { &Kernel::configure; };
  static constexpr bool kRunsOnCpu = requires { &Kernel::run; };
  static constexpr bool kRunsOnCuda = requires { &Kernel::run_cuda; };
  static_assert(kRunsOnCpu || kRunsOnCuda, "a native kernel needs `run` or `run_cuda`");

  struct Instance {
    Kernel kernel;
    Device device;
  };

  static auto prepare(const Kernel& kernel, const Tensors& tensors, Configuration& configuration) {
    if constexpr (kConfigures) return kernel.configure(tensors, configuration);
  }
  using Prepared = decltype(prepare(std::declval<const Kernel&>(), std::declval<const Tensors&>(),
                                    std::declval<Configuration&>()));

  static TenonStatus validate(void* /*self*/, const TenonNode* given,
                              const TenonSignature* signature, TenonError* error) noexcept {
    return guard(error, [&] {
      const Node node(*given);
      Kernel::validate(node, Signature(node, *signature));
    });
  }

  static Kernel make(const Node& node, [[maybe_unused]] const void* state,
                     [[maybe_unused]] size_t bytes) {
    if constexpr (kSaves) {
      Reader reader({static_cast<const std::byte*>(state), bytes});
      if (state != nullptr) return Kernel(node, reader);
    }
    if constexpr (std::is_constructible_v<Kernel, const Node&>) {
      return Kernel(node);
    } else {
      return Kernel();
    }
  }

  static TenonStatus init(void* /*self*/, const TenonNode* given, const void* state, size_t bytes,
                          void** instance, TenonError* error) noexcept {
    return guard(error, [&] {
      const Node node(*given);
      *instance = new Instance{make(node, state, bytes), node.device()};  // NOLINT(*-at-new)
    });
  }

  static TenonStatus configure(const void* instance, const TenonTensors* tensors,
                               TenonConfiguration* result, TenonError* error) noexcept {
    return guard(error, [&] {
      const Kernel& kernel = static_cast<const Instance*>(instance)->kernel;
      Configuration configuration;
      if constexpr (std::is_void_v<Prepared>) {
        prepare(kernel, Tensors(*tensors), configuration);
      } else {
        result->prepared =
            std::make_unique<Prepared>(prepare(kernel, Tensors(*tensors), configuration)).release();
      }
      result->units = configuration.units;
      result->workspace_bytes = configuration.workspace_bytes;
    });
  }

  template <class... Rest>
  static void run_on_device(const Instance& instance, const Run& run, const Rest&... rest) {
    if constexpr (kRunsOnCuda) {
      if (instance.device == Device::cuda) return instance.kernel.run_cuda(run, rest...);
    }
    if constexpr (kRunsOnCpu) {
      if (instance.device == Device::cpu) return instance.kernel.run(run, rest...);
    }
    decline("it has no kernel for this device");
  }

  static TenonStatus run(const void* given, [[maybe_unused]] const void* prepared,
                         const TenonRun* run, TenonError* error) noexcept {
    return guard(error, [&] {
      const Instance& instance = *static_cast<const Instance*>(given);
      if constexpr (std::is_void_v<Prepared>) {
        run_on_device(instance, Run(*run));
      } else {
        run_on_device(instance, Run(*run), *static_cast<const Prepared*>(prepared));
      }
    });
  }

  static TenonStatus save([[maybe_unused]] const void* instance,
                          [[maybe_unused]] const TenonWriter* writer, TenonError* error) noexcept {
    return guard(error, [&] {
      if constexpr (kSaves) static_cast<const Instance*>(instance)->kernel.save(Writer(*writer));
    });
  }

  static void release([[maybe_unused]] void* prepared) noexcept {
    if constexpr (!std::is_void_v<Prepared>) delete static_cast<Prepared*>(prepared);
  }

  static void destroy(void* instance) noexcept { delete static_cast<Instance*>(instance); }

  static TenonKernel table() {
    TenonKernel kernel{sizeof kernel, 0, 0, validate, init, configure, run, save, release, destroy};
    if constexpr (kRunsOnCpu) kernel.devices |= 1U << TENON_CPU;
    if constexpr (kRunsOnCuda) kernel.devices |= 1U << TENON_CUDA;
    if constexpr (requires { Kernel::kCapturable; }) kernel.capturable = Kernel::kCapturable;
    return kernel;
  }
};

}  // namespace detail

/// An operator with its whole life cycle. `Kernel` has, with "?" marking what is optional:
///
///     static void validate(const Node&, const Signature&);
///     explicit Kernel(const Node&);                           // ? once per node
///     Prepared configure(const Tensors&, Configuration&) const;  // ? per shape; may give void
///     void run(const Run&, const Prepared&) const;            // without Prepared if that is void
///     void run_cuda(const Run&, const Prepared&) const;       // ? beside `run` or instead of it
///     static constexpr bool kCapturable;                      // ?
///     void save(const Writer&) const;                         // ? and with it
///     Kernel(const Node&, Reader&);
template <class Kernel>
Definition native(std::string_view domain, std::string_view name,
                  const Registration& registration = {}) {
  return detail::define(domain, name, registration, detail::Native<Kernel>::table(),
                        [](TenonOperator& definition) {
                          definition.kernel = static_cast<const TenonKernel*>(definition.self);
                        });
}

}  // namespace tenon::op

/// Defines a native operator: (domain, name, class), and perhaps a `Registration`.
#define TENON_NATIVE(domain, name, Kernel, ...) \
  TENON_DEFINE(::tenon::op::native<Kernel>(domain, name __VA_OPT__(, ) __VA_ARGS__))
