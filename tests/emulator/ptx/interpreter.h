#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "machine/state.h"

// Runs the kernels' own inline assembly, so that its text and the order of its operands are tested.

namespace emulator {

/// As `Services::execute`.
void execute(const void** parsed, const char* text, const Operand* operands);

/// What an instruction does. `name` lists those of the opcode's parts that select it, such as
/// "cp.async.bulk". Of several that match, the one with the most parts wins.
struct Definition {
  std::string_view name;
  void (*run)(const Operation&);
  int least_architecture = 80;
};
std::span<const Definition> scalar_instructions();
std::span<const Definition> synchronizing_instructions();
std::span<const Definition> copying_instructions();
std::span<const Definition> matrix_instructions();

struct Argument {
  enum class Kind { number, operand, local, clock } kind = Kind::number;
  int index = 0;
  /// The number, or else an offset.
  int64_t number = 0;
};

struct Instruction {
  std::string name;
  /// The parts of the name.
  std::vector<std::string> parts;
  const Definition* definition = nullptr;
  /// With braces and brackets taken away.
  std::vector<Argument> arguments;
  /// How many of them the first pair of braces held.
  int vector_size = 1;
};

/// An instruction as one thread runs it.
class Operation {
 public:
  Operation(const Instruction& instruction, const Operand* operands, uint64_t* locals)
      : instruction_(instruction), operands_(operands), locals_(locals) {}

  const Instruction& instruction() const { return instruction_; }
  const std::string& name() const { return instruction_.name; }
  bool has(std::string_view part) const;
  int size() const { return static_cast<int>(instruction_.arguments.size()); }

  template <class T = uint32_t>
  T get(int argument) const {
    const uint64_t all = bits(instruction_.arguments[argument]);
    T value;
    std::memcpy(static_cast<void*>(&value), &all, sizeof(T));
    return value;
  }

  template <class T>
  void set(int argument, T value) const {
    uint64_t all = 0;
    std::memcpy(&all, &value, sizeof(T));
    set_bits(instruction_.arguments[argument], all);
  }

  /// The variable behind an output, for results that come later.
  void* place(int argument) const;
  uint64_t bits(const Argument& argument) const;

 private:
  void set_bits(const Argument& argument, uint64_t bits) const;

  const Instruction& instruction_;
  const Operand* operands_;
  uint64_t* locals_;
};

/// The operation of each lane of a warp. It is null for those that take no part.
using Lanes = std::array<const Operation*, kWarp>;

/// Waits for the lanes of `mask` that have not ended. The last of them does the work for all.
void with_lanes(uint32_t mask, void (*work)(const Lanes&));

/// As `SharedMemory::resolve`, for an address that must be in the running block.
char* own_shared(uint32_t address, size_t bytes, size_t alignment);

}  // namespace emulator
