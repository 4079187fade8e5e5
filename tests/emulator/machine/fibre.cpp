#include "machine/fibre.h"

#include <algorithm>
#include <vector>

extern "C" void emulator_switch_stacks(void** saved_top, void* next_top);
asm(R"(
  .pushsection .text
  .hidden emulator_switch_stacks
  .globl emulator_switch_stacks
emulator_switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace emulator {
namespace {

constexpr size_t kStackBytes = 128 << 10;
constexpr int kSavedRegisters = 6;

std::vector<std::unique_ptr<GuardedMemory>> spare_stacks;

}  // namespace

void Fibre::start(void (*body)()) {
  if (spare_stacks.empty()) {
    // Tops at different places in their pages fall into different sets of the cache.
    static size_t made = 0;
    stack_ = std::make_unique<GuardedMemory>(kStackBytes - made++ % 16 * 256, 4096);
  } else {
    stack_ = std::move(spare_stacks.back());
    spare_stacks.pop_back();
  }
  // The registers, `body`, and a null return address, at which a backtrace ends.
  auto** frame = reinterpret_cast<void**>(stack_->data() + stack_->size()) - (kSavedRegisters + 2);
  std::fill_n(frame, kSavedRegisters + 2, nullptr);
  frame[kSavedRegisters] = reinterpret_cast<void*>(body);
  own_top_ = static_cast<void*>(frame);
}

void Fibre::resume() {
  emulator_switch_stacks(&caller_top_, own_top_);
}

void Fibre::suspend() {
  emulator_switch_stacks(&own_top_, caller_top_);
}

void Fibre::discard() {
  if (stack_ != nullptr) spare_stacks.push_back(std::move(stack_));
}

}  // namespace emulator
