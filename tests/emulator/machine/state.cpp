#include "machine/state.h"

#include <algorithm>

namespace emulator {

void Backlog::wait(size_t pending) {
  if (group_ends_.size() <= pending) return;
  const auto first_pending = group_ends_.end() - static_cast<ptrdiff_t>(pending);
  const size_t done = first_pending[-1];
  for (size_t i = 0; i < done; ++i) effects_[i]();
  effects_.erase(effects_.begin(), effects_.begin() + static_cast<ptrdiff_t>(done));
  group_ends_.erase(group_ends_.begin(), first_pending);
  for (size_t& end : group_ends_) end -= done;
}

SharedMemory::SharedMemory(int blocks, int dynamic_bytes) : blocks_(blocks) {
  variable(nullptr, dynamic_bytes, 0);
}

char* SharedMemory::variable(const void* key, int bytes, int rank) {
  for (const Variable& known : variables_) {
    if (known.key == key) return known.copies[rank]->data();
  }
  // The system keeps the first kilobyte.
  size_t address = 1024;
  if (!variables_.empty()) {
    address = (variables_.back().address + variables_.back().copies[0]->size() + 255) / 128 * 128;
  }
  variables_.push_back({key, static_cast<uint32_t>(address), {}});
  auto& copies = variables_.back().copies;
  for (int block = 0; block < blocks_; ++block) {
    copies.push_back(std::make_unique<GuardedMemory>(bytes, key == nullptr ? 128 : 16));
    copies.back()->poison();
  }
  return copies[rank]->data();
}

uint32_t SharedMemory::address(const void* pointer, int rank) const {
  // Arithmetic may take a pointer somewhat outside of its variable, so the nearest one counts.
  const auto offset = [&](const Variable& variable) {
    return static_cast<const char*>(pointer) - variable.copies[rank]->data();
  };
  const auto distance = [&](const Variable& variable) {
    const auto bytes = static_cast<ptrdiff_t>(variable.copies[rank]->size());
    return std::max(-offset(variable), offset(variable) - bytes);
  };
  const Variable& nearest = *std::ranges::min_element(variables_, {}, distance);
  if (distance(nearest) > (256 << 10)) fault("%p is not in shared memory", pointer);
  return in_block(nearest.address, rank) + static_cast<uint32_t>(offset(nearest));
}

char* SharedMemory::resolve(uint32_t address, size_t bytes, size_t alignment) const {
  if (address % alignment != 0) {
    fault("the shared address %#x is not a multiple of %zu", address, alignment);
  }
  const int rank = rank_of(address);
  if (rank >= blocks_) fault("the shared address %#x is in no block of the cluster", address);
  for (const Variable& variable : variables_) {
    const size_t offset = in_block(address, 0) - variable.address;
    const GuardedMemory& memory = *variable.copies[rank];
    if (offset + bytes <= memory.size()) return memory.data() + offset;
  }
  fault("%zu bytes at offset %d are outside of the %zu bytes of dynamic shared memory", bytes,
        static_cast<int>(in_block(address, 0) - variables_[0].address),
        variables_[0].copies[0]->size());
}

int SharedMemory::total_bytes() const {
  size_t total = 0;
  for (const Variable& variable : variables_) total += variable.copies[0]->size();
  return static_cast<int>(total);
}

void SharedMemory::poison() {
  for (const Variable& variable : variables_) {
    for (const auto& memory : variable.copies) memory->poison();
  }
}

bool SharedMemory::margins_intact() const {
  return std::ranges::all_of(variables_, [](const Variable& variable) {
    return std::ranges::all_of(variable.copies, &GuardedMemory::margins_intact);
  });
}

}  // namespace emulator
