// Fuzzes the reader of engine files, and the planner and a short run on what it accepts. The
// mutator mends the checksums, which would otherwise turn every change away.

#include <cstring>

#include "engine/file/checksum.h"
#include "fuzz/dice.h"
#include "fuzz/exercise.h"
#include "schema_generated.h"

namespace tenon::test {
namespace {

using Bytes = std::span<uint8_t>;
using schema::SectionKind;

// The preamble is the signature, the header's size and its checksum.
constexpr size_t kSizeOffset = 8;
constexpr size_t kChecksumOffset = 16;
constexpr size_t kPreambleSize = 24;

/// Empty unless it lies inside.
Bytes part_of(Bytes file, uint64_t offset, uint64_t size) {
  return offset <= file.size() && size <= file.size() - offset ? file.subspan(offset, size)
                                                               : Bytes();
}

Bytes header_of(Bytes file) {
  if (file.size() < kPreambleSize) return {};
  return part_of(file, kPreambleSize, flatbuffers::ReadScalar<uint64_t>(&file[kSizeOffset]));
}

std::vector<const schema::Section*> sections_of(Bytes file) {
  const Bytes header = header_of(file);
  if (!flatbuffers::Verifier(header.data(), header.size()).VerifyBuffer<schema::Header>())
    return {};
  const auto* sections = flatbuffers::GetRoot<schema::Header>(header.data())->sections();
  return {sections->begin(), sections->end()};
}

/// Mostly the graph, in which most can go wrong.
Bytes choose_part(Bytes file, Dice& dice) {
  const std::vector sections = sections_of(file);
  if (sections.empty() || dice.one_in(20)) return file.first(std::min<size_t>(file.size(), 512));
  const schema::Section* section = dice.one_in(6) ? dice.pick(sections) : sections.front();
  return part_of(file, section->offset(), section->size());
}

/// Most fields of a FlatBuffer are offsets and sizes, a change to which its verifier refuses.
void change_number(Bytes part, Dice& dice) {
  constexpr std::array<size_t, 5> kWidths{1, 1, 4, 4, 8};
  const size_t width = dice.pick(kWidths);
  if (part.size() < width) return;
  uint8_t* place = &part[dice.below(part.size() / width) * width];
  uint64_t number = 0;
  std::memcpy(&number, place, width);
  if (width == sizeof(float) && dice.one_in(8)) {
    number = std::bit_cast<uint32_t>(dice.real());
  } else {
    number = dice.integer() + (dice.one_in(3) ? number : 0);
  }
  std::memcpy(place, &number, width);
}

bool is_well_formed(Bytes graph) {
  return flatbuffers::Verifier(graph.data(), graph.size()).VerifyBuffer<schema::Model>();
}

void change(Bytes part, Dice& dice) {
  if (part.empty()) return;
  if (dice.one_in(8)) {
    LLVMFuzzerMutate(part.data(), part.size(), part.size());
    return;
  }
  constexpr int kAttempts = 8;
  const bool is_graph = is_well_formed(part);
  const std::vector before(part.begin(), part.end());
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::ranges::copy(before, part.begin());
    change_number(part, dice);
    if (!is_graph || is_well_formed(part)) return;
  }
}

/// Packs are used as they are, like machine code, so a change to one is left to count as damage.
void mend_checksums(Bytes file) {
  for (const schema::Section* section : sections_of(file)) {
    if (section->kind() == SectionKind::pack || section->kind() == SectionKind::pack_index)
      continue;
    const uint64_t sum =
        file::checksum(std::as_bytes(part_of(file, section->offset(), section->size())));
    auto* table = reinterpret_cast<flatbuffers::Table*>(const_cast<schema::Section*>(section));
    table->SetField(schema::Section::VT_CHECKSUM, sum);
    // A table of a changed header may overlap the others, which would then be malformed.
    if (sections_of(file).empty()) break;
  }
  if (file.size() < kPreambleSize) return;
  flatbuffers::WriteScalar(&file[kChecksumOffset], file::checksum(std::as_bytes(header_of(file))));
}

}  // namespace
}  // namespace tenon::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tenon::test::exercise(std::as_bytes(std::span(data, size)));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  using namespace tenon::test;
  Dice dice(seed);
  if (dice.one_in(100)) return LLVMFuzzerMutate(data, size, most);
  change(choose_part({data, size}, dice), dice);
  mend_checksums({data, size});
  return size;
}
