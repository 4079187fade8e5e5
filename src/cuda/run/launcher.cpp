#include "cuda/run/launcher.h"

#include <cstring>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/kernels/turn_state.h"

namespace tenon::cuda {

std::byte* Addresses::of(const Buffer& buffer) const {
  if (buffer.kind == Buffer::Kind::temporary) return arena + buffer.position;
  if (buffer.kind == Buffer::Kind::output) return static_cast<std::byte*>(outputs[buffer.position]);
  return static_cast<std::byte*>(const_cast<void*>(inputs[buffer.position]));
}

api::KernelNode Launcher::node(int step) {
  const Call& call = std::get<Call>(executable_.steps[step].work);
  const auto append = [&](const void* data, size_t bytes) {
    const size_t start = parameter_.size();
    parameter_.resize(start + divide_up(bytes, sizeof(uint64_t)));
    if (bytes != 0) std::memcpy(&parameter_[start], data, bytes);
  };
  const TurnState turn{
      .stamp = addresses_.stamps != nullptr ? address_of(addresses_.stamps + step) : 0,
      .failure = address_of(addresses_.failure),
      .step = step};
  parameter_.clear();
  append(&turn, sizeof(turn));
  for (const Call::Pointer& pointer : call.pointers()) {
    parameter_.push_back(address_of(locate(pointer.view)));
  }
  append(call.parameters().data(), call.parameters().size() * sizeof(int));
  parameter_address_ = parameter_.data();

  const auto blocks = [&](int axis) { return static_cast<unsigned>(call.grid[axis]); };
  return {.function = executable_.functions[step],
          .grid = {blocks(0), blocks(1), blocks(2)},
          .block = {static_cast<unsigned>(call.threads)},
          .shared_bytes = static_cast<unsigned>(call.shared_bytes),
          .parameters = &parameter_address_};
}

void Launcher::launch(int step, api::Stream stream, bool early) {
  if (const auto* foreign = std::get_if<Foreign>(&executable_.steps[step].work)) {
    std::vector<void*> operands;
    operands.reserve(foreign->pointers.size());
    for (const Call::Pointer& pointer : foreign->pointers) operands.push_back(locate(pointer.view));
    foreign->enqueue(operands, stream);
    return;
  }
  const api::KernelNode kernel = node(step);
  const api::EarlyStart attribute;
  const api::LaunchConfig config{kernel.grid, kernel.block, kernel.shared_bytes,
                                 stream,      &attribute,   early ? 1U : 0U};
  with_context(
      [&] { return describe(executable_.steps[step]); },
      [&] {
        check(driver().cuLaunchKernelEx(&config, kernel.function, kernel.parameters, nullptr),
              "launch it");
      });
}

void Launcher::launch_all(api::Stream stream, const Target& target, bool follows_kernel) {
  for (int step = 0; step < std::ssize(executable_.steps); ++step) {
    launch(step, stream, target.has_clusters() && follows_kernel);
    follows_kernel = executable_.kernels[step] != nullptr;
  }
}

std::byte* Launcher::locate(const View& view) const {
  const Buffer& buffer = executable_.buffers[view.buffer];
  std::byte* start = buffer.kind == Buffer::Kind::constant
                         ? executable_.constants[view.buffer]->data
                         : addresses_.of(buffer);
  return start + view.offset * static_cast<int64_t>(size_of(view.dtype));
}

}  // namespace tenon::cuda
