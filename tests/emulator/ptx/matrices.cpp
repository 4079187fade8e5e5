// The tensor cores, with the layouts of the PTX manual's "matrix fragments". Throughout, lane
// 4 * group + member holds parts of the rows `group` and `group` + 8.

#include <immintrin.h>

#include <algorithm>
#include <bit>

#include "ptx/interpreter.h"

namespace emulator {
namespace {

constexpr int kRows = 16;
constexpr int kRowWords = 8;
/// With room for bytes. Floats hold the sum of one step's products of those exactly.
using Row = std::array<float, 4 * kRowWords>;

enum class Type { f16, bf16, tf32, u8, s8 };

/// Of the left operand.
Type type_of(const Operation& operation) {
  if (operation.has("s8")) return operation.has("u8") ? Type::u8 : Type::s8;
  if (operation.has("tf32")) return Type::tf32;
  return operation.has("bf16") ? Type::bf16 : Type::f16;
}

Type right_type(Type left) {
  return left == Type::u8 ? Type::s8 : left;
}

int per_word(Type type) {
  return type >= Type::u8 ? 4 : type == Type::tf32 ? 1 : 2;
}

/// Puts the elements of a register at the row's word `word`.
void unpack(Type type, uint32_t bits, Row& row, int word) {
  float* to = row.data() + per_word(type) * word;
  if (type == Type::f16) {
    to[0] = _cvtsh_ss(static_cast<uint16_t>(bits));
    to[1] = _cvtsh_ss(static_cast<uint16_t>(bits >> 16));
  } else if (type == Type::bf16) {
    to[0] = std::bit_cast<float>(bits << 16);
    to[1] = std::bit_cast<float>(bits & 0xFFFF0000);
  } else if (type == Type::tf32) {
    to[0] = std::bit_cast<float>(bits & 0xFFFFE000);
  } else if (type == Type::u8) {
    std::ranges::copy(std::bit_cast<std::array<uint8_t, 4>>(bits), to);
  } else {
    std::ranges::copy(std::bit_cast<std::array<int8_t, 4>>(bits), to);
  }
}

/// An accumulator's bits, with the term added.
uint32_t accumulated(Type type, uint32_t bits, float term) {
  if (type >= Type::u8) return bits + static_cast<int32_t>(term);
  return std::bit_cast<uint32_t>(std::bit_cast<float>(bits) + term);
}

/// From the four registers that start at the argument `first`.
std::array<Row, kRows> left_matrix(const Lanes& lanes, Type type, int first) {
  std::array<Row, kRows> rows;
  for (int lane = 0; lane < kWarp; ++lane) {
    for (int i = 0; i < 4; ++i) {
      unpack(type, lanes[lane]->get(first + i), rows[lane / 4 + i % 2 * 8], lane % 4 + i / 2 * 4);
    }
  }
  return rows;
}

/// The product that belongs in a lane's accumulator `index`.
float product(Type type, const std::array<Row, kRows>& left, const Row* columns, int lane,
              int index) {
  const Row& row = left[lane / 4 + index / 2 % 2 * 8];
  const Row& column = columns[index / 4 * 8 + lane % 4 * 2 + index % 2];
  const int depth = kRowWords * per_word(type);
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int k = 0; k < depth; ++k) sum += row[k] * column[k];
  return sum;
}

void multiply(const Lanes& lanes) {
  const Type type = type_of(*lanes[0]);
  const auto left = left_matrix(lanes, type, 4);
  std::array<Row, 8> columns;
  for (int lane = 0; lane < kWarp; ++lane) {
    for (int i = 0; i < 2; ++i) {
      unpack(right_type(type), lanes[lane]->get(8 + i), columns[lane / 4], lane % 4 + 4 * i);
    }
  }
  for (int lane = 0; lane < kWarp; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const float term = product(type, left, columns.data(), lane, i);
      lanes[lane]->set(i, accumulated(type, lanes[lane]->get(10 + i), term));
    }
  }
}

/// `ldmatrix` and `stmatrix`.
template <bool kLoads>
void move_matrices(const Lanes& lanes) {
  const int count = lanes[0]->instruction().vector_size;
  const bool transposed = lanes[0]->has("trans");
  for (int matrix = 0; matrix < count; ++matrix) {
    std::array<char*, 8> rows{};
    for (int row = 0; row < 8; ++row) {
      rows[row] = own_shared(lanes[8 * matrix + row]->get(kLoads ? count : 0), 16, 16);
    }
    for (int lane = 0; lane < kWarp; ++lane) {
      auto pair = lanes[lane]->get<std::array<uint16_t, 2>>(kLoads ? matrix : 1 + matrix);
      for (int i = 0; i < 2; ++i) {
        const int across = lane % 4 * 2 + i;
        char* place = transposed ? rows[across] + 2 * (lane / 4) : rows[lane / 4] + 2 * across;
        if constexpr (kLoads) {
          std::memcpy(&pair[i], place, 2);
        } else {
          std::memcpy(place, &pair[i], 2);
        }
      }
      if constexpr (kLoads) lanes[lane]->set(matrix, pair);
    }
  }
}

/// 16 bytes that a `wgmma` reads, and which must stay as they are until it has been waited for.
struct Borrowed {
  const char* place;
  std::array<uint32_t, 4> words;
};

/// Rows of a K-major matrix. In units of 16 bytes, the canonical layout of ((8, n), 2) has the
/// strides ((1, stride offset), leading offset) without a swizzle, and ((width, stride offset), 1)
/// with one.
void read_described(uint64_t descriptor, Type type, int first_row, std::span<Row> rows,
                    std::vector<Borrowed>& borrowed) {
  const auto field = [&](int bit) { return static_cast<uint32_t>(descriptor >> bit & 0x3FFF); };
  const uint32_t width = std::array{1U, 8U, 4U, 2U}[descriptor >> 62];
  for (uint32_t i = 0; i < rows.size(); ++i) {
    const uint32_t row = first_row + i;
    for (int half = 0; half < 2; ++half) {
      uint32_t unit = field(0) + row / 8 * field(32) + row % 8 * width;
      unit += half * (width == 1 ? field(16) : 1);
      unit ^= unit >> 3 & (width - 1);
      Borrowed& read = borrowed.emplace_back();
      read.place = own_shared(SharedMemory::in_block(unit * 16, this_thread().block->rank), 16, 16);
      std::memcpy(read.words.data(), read.place, 16);
      for (int word = 0; word < 4; ++word) unpack(type, read.words[word], rows[i], 4 * half + word);
    }
  }
}

/// Each warp of the four has 16 rows to itself, and so needs nothing from the others.
void start_product(const Lanes& lanes) {
  const Operation& first = *lanes[0];
  Warp& warp = *this_thread().warp;
  if (!warp.fenced) fault("a wgmma needs a wgmma.fence before it");
  if ((warp.index / 4 + 1) * 4 * kWarp > std::ssize(this_thread().block->threads)) {
    fault("a wgmma needs four whole warps");
  }
  const Type type = type_of(first);
  const int sums = first.instruction().vector_size;
  if (!first.has("m64n" + std::to_string(2 * sums) + "k" +
                 std::to_string(kRowWords * per_word(type)))) {
    fault("%s has %d accumulators", first.name().c_str(), sums);
  }
  // After the sums come A, B, three scales, and whether each operand in memory is transposed.
  // Bytes have only the first scale.
  const int flags = type >= Type::u8 ? 1 : type == Type::tf32 ? 3 : 4;
  const bool in_registers = first.size() - sums == 5 + flags;
  const int right = sums + (in_registers ? 4 : 1);
  for (int i = right + 2; i < first.size(); ++i) {
    if (first.get(i) != (i < right + 4 ? 1 : 0)) fault("the emulator's wgmma is plain and K-major");
  }
  for (const Operation* lane : lanes) {
    if (lane->get<uint64_t>(right) != first.get<uint64_t>(right)) fault("descriptors differ");
  }

  std::vector<Borrowed> borrowed;
  std::array<Row, kRows> left;
  if (in_registers) {
    left = left_matrix(lanes, type, sums);
  } else {
    read_described(first.get<uint64_t>(sums), type, warp.index % 4 * kRows, left, borrowed);
  }
  std::vector<Row> columns(2 * sums);
  read_described(first.get<uint64_t>(right), right_type(type), 0, columns, borrowed);
  std::vector<std::pair<void*, float>> terms;
  terms.reserve(kWarp * sums);
  for (int lane = 0; lane < kWarp; ++lane) {
    for (int i = 0; i < sums; ++i) {
      terms.emplace_back(lanes[lane]->place(i), product(type, left, columns.data(), lane, i));
    }
  }
  const bool adds = first.get(right + 1) != 0;
  warp.products.add([type, adds, borrowed = std::move(borrowed), terms = std::move(terms)] {
    for (const auto& [place, words] : borrowed) {
      if (std::memcmp(place, words.data(), 16) != 0) {
        fault("shared memory changed before the wgmma that reads it was waited for");
      }
    }
    for (const auto& [sum, term] : terms) {
      uint32_t bits = 0;
      if (adds) std::memcpy(&bits, sum, sizeof(bits));
      bits = accumulated(type, bits, term);
      std::memcpy(sum, &bits, sizeof(bits));
    }
  });
}

void fence(const Lanes& /*lanes*/) {
  this_thread().warp->fenced = true;
}

void commit(const Lanes& /*lanes*/) {
  this_thread().warp->products.commit();
}

void wait(const Lanes& lanes) {
  this_thread().warp->products.wait(lanes[0]->get(0));
}

template <void (*kWork)(const Lanes&)>
void aligned(const Operation& /*operation*/) {
  with_lanes(~0U, [](const Lanes& lanes) {
    if (this_thread().warp->alive != ~0U) {
      fault("%s needs all 32 lanes", this_thread().operation->name().c_str());
    }
    kWork(lanes);
  });
}

constexpr Definition kDefinitions[] = {
    {"ldmatrix.m8n8.b16", aligned<move_matrices<true>>},
    {"stmatrix.m8n8.b16", aligned<move_matrices<false>>, 90},
    {"mma.m16n8k16.row.col.f32.f16", aligned<multiply>},
    {"mma.m16n8k16.row.col.f32.bf16", aligned<multiply>},
    {"mma.m16n8k8.row.col.f32.tf32", aligned<multiply>},
    {"mma.m16n8k32.row.col.s32.s8", aligned<multiply>},
    {"wgmma.fence", aligned<fence>, 90},
    {"wgmma.mma_async.f32", aligned<start_product>, 90},
    {"wgmma.mma_async.s32.s8", aligned<start_product>, 90},
    {"wgmma.commit_group", aligned<commit>, 90},
    {"wgmma.wait_group", aligned<wait>, 90},
};

}  // namespace

std::span<const Definition> matrix_instructions() {
  return kDefinitions;
}

}  // namespace emulator
