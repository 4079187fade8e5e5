#include "ptx/interpreter.h"

#include <algorithm>
#include <chrono>
#include <optional>

namespace emulator {
namespace {

constexpr size_t kMostLocals = 8;

struct Statement {
  Instruction instruction;
  std::optional<Argument> guard;
  bool negated = false;
};
using Program = std::vector<Statement>;

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (size_t end = 0, at = 0; (at = text.find_first_not_of(separators, end)) < text.size();) {
    end = text.find_first_of(separators, at);
    words.emplace_back(text.substr(at, end - at));
  }
  return words;
}

const Definition& definition_of(const Instruction& instruction) {
  const Definition* best = nullptr;
  size_t most_parts = 0;
  for (const auto family : {scalar_instructions(), synchronizing_instructions(),
                            copying_instructions(), matrix_instructions()}) {
    for (const Definition& definition : family) {
      const auto parts = split(definition.name, ".");
      const auto present = [&](const auto& part) {
        return std::ranges::contains(instruction.parts, part);
      };
      if (parts.size() > most_parts && parts[0] == instruction.parts[0] &&
          std::ranges::all_of(parts, present)) {
        best = &definition;
        most_parts = parts.size();
      }
    }
  }
  if (best == nullptr) {
    fault("the emulator lacks %s: add it in tests/emulator/ptx", instruction.name.c_str());
  }
  return *best;
}

Argument parse_argument(const std::string& word, const std::vector<std::string>& locals) {
  if (word == "_") return {};
  if (word == "%globaltimer") return {Argument::Kind::clock};
  if (const auto local = std::ranges::find(locals, word); local != locals.end()) {
    return {Argument::Kind::local, static_cast<int>(local - locals.begin())};
  }
  const bool operand = word[0] == '%';
  char* rest = nullptr;
  const int64_t number = std::strtoll(word.c_str() + (operand ? 1 : 0), &rest, 0);
  if (*rest != '\0') fault("the emulator cannot read the operand %s", word.c_str());
  if (operand) return {Argument::Kind::operand, static_cast<int>(number)};
  return {.number = number};
}

Program parse(std::string text) {
  for (size_t at = 0; (at = text.find("%%", at)) != std::string::npos; ++at) text.erase(at, 1);
  Program program;
  std::vector<std::string> locals;
  for (const std::string& line : split(text, ";")) {
    auto words = split(line, " \t\n,{}[]+");
    std::erase_if(words, [](const std::string& word) { return word.ends_with(':'); });
    if (words.empty()) continue;
    if (words[0] == ".reg") {
      locals.insert(locals.end(), words.begin() + 2, words.end());
      if (locals.size() > kMostLocals) fault("more registers are declared than the emulator has");
      continue;
    }
    Statement& statement = program.emplace_back();
    if (words[0][0] == '@') {
      statement.negated = words[0][1] == '!';
      statement.guard = parse_argument(words[0].substr(statement.negated ? 2 : 1), locals);
      words.erase(words.begin());
    }
    Instruction& instruction = statement.instruction;
    instruction.name = words[0];
    instruction.parts = split(words[0], ".");
    instruction.definition = &definition_of(instruction);
    if (instruction.parts[0] == "bra") continue;

    const std::string rest = line.substr(line.find(words[0]) + words[0].size());
    for (const std::string& argument : split(rest, ",")) {
      const auto terms = split(argument, " \t\n{}[]+");
      if (terms.empty()) continue;
      instruction.arguments.push_back(parse_argument(terms[0], locals));
      if (terms.size() > 1) instruction.arguments.back().number += std::stoll(terms[1], nullptr, 0);
    }
    if (const size_t open = rest.find('{'); open != std::string::npos) {
      const auto vector = std::string_view(rest).substr(open, rest.find('}') - open);
      instruction.vector_size = static_cast<int>(std::ranges::count(vector, ',')) + 1;
    }
  }
  return program;
}

/// `memcpy` of a size that is not a constant is slow.
void copy_register(void* to, const void* from, int bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace

void execute(const void** parsed, const char* text, const Operand* operands) {
  if (*parsed == nullptr) {
    static std::map<std::string, Program> programs;
    if (!programs.contains(text)) programs.emplace(text, parse(text));
    *parsed = &programs.at(text);
  }
  std::array<uint64_t, kMostLocals> locals{};
  for (const auto& [instruction, guard, negated] : *static_cast<const Program*>(*parsed)) {
    const Operation operation(instruction, operands, locals.data());
    if (guard && (operation.bits(*guard) != 0) == negated) continue;
    if (this_cluster().architecture < instruction.definition->least_architecture) {
      fault("sm_%d has no %s", this_cluster().architecture, instruction.name.c_str());
    }
    this_thread().operation = &operation;
    instruction.definition->run(operation);
  }
}

bool Operation::has(std::string_view part) const {
  return std::ranges::contains(instruction_.parts, part);
}

uint64_t Operation::bits(const Argument& argument) const {
  uint64_t bits = 0;
  if (argument.kind == Argument::Kind::operand) {
    const Operand& operand = operands_[argument.index];
    bits = operand.bits;
    if (operand.address != nullptr) copy_register(&bits, operand.address, operand.bytes);
  } else if (argument.kind == Argument::Kind::local) {
    bits = locals_[argument.index];
  } else if (argument.kind == Argument::Kind::clock) {
    bits = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
  return bits + argument.number;
}

void Operation::set_bits(const Argument& argument, uint64_t bits) const {
  if (argument.kind == Argument::Kind::local) locals_[argument.index] = bits;
  if (argument.kind != Argument::Kind::operand) return;
  const Operand& operand = operands_[argument.index];
  if (operand.address == nullptr) fault("%s writes to an input", name().c_str());
  copy_register(operand.address, &bits, operand.bytes);
}

void* Operation::place(int argument) const {
  const Argument& named = instruction_.arguments[argument];
  void* address = named.kind == Argument::Kind::operand ? operands_[named.index].address : nullptr;
  if (address == nullptr) fault("operand %d of %s is not an output", argument, name().c_str());
  return address;
}

char* own_shared(uint32_t address, size_t bytes, size_t alignment) {
  char* pointer = this_cluster().shared.resolve(address, bytes, alignment);
  if (SharedMemory::rank_of(address) != this_thread().block->rank) {
    fault("the shared address %#x is in another block", address);
  }
  return pointer;
}

}  // namespace emulator
