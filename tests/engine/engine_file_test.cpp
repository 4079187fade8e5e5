// What the Python tests cannot reach: files that only another release or build would write.

#include <fmt/format.h>
#include <unistd.h>

#include "cpu/backend.h"
#include "engine/file/graph_section.h"
#include "engine/file/numbers.h"
#include "engine/file/pack_sections.h"
#include "engine/model_text.h"
#include "graph/builder.h"
#include "support/tensors.h"

namespace tenon::test {
namespace {

using file::NewSection;
using schema::SectionKind;

class EngineFile : public testing::Test {
 protected:
  ~EngineFile() override { ::unlink(path.c_str()); }

  static std::vector<NewSection> sections_of(const Graph& graph) {
    auto [structure, weights, state] = file::write_graph(graph);
    return {structure, weights, state};
  }

  void write(const std::vector<NewSection>& sections, uint32_t version = file::kFormatVersion) {
    file::write_container(path, sections, {}, 1, version);
  }

  file::Container open() const { return {file::Image::map(path), 1}; }

  const std::filesystem::path path = fmt::format("{}tenon-{}", testing::TempDir(), ::getpid());
};

/// Its weights are packed twice: into those of an ordinary convolution, and then into panels.
Graph transposed_conv() {
  Builder builder;
  const ValueId x = builder.input("x", {DType::f32, {1, 5, 5, 8}});
  const ValueId weights = builder.constant(Random(0).tensor({4, 8, 2, 2}));
  const prim::Window window{.size = 2, .stride = 2};
  builder.output("y", builder.add(prim::Conv{{window, window}, 1, true}, {x, weights}));
  return std::move(builder).finish();
}

TEST_F(EngineFile, PacksAndThoseMadeFromThemAreUsedInPlace) {
  const Graph graph = transposed_conv();
  const auto first = cpu::make_backend(1);
  const auto first_plan = first->plan(graph, Occasion::only);
  std::vector<NewSection> sections = sections_of(graph);
  file::write_packs(first->packs(), "key", sections);
  write(sections);

  const file::Image image = file::Image::map(path);
  const file::Container container(image, 1);
  const auto second = cpu::make_backend(1);
  for (const auto& [pack, is_intact] : file::read_packs(container, "key")) {
    second->offer(pack, is_intact);
  }
  const auto second_plan = second->plan(file::read_graph(container, {}), Occasion::only);
  const std::vector<PackedWeights> packs = second->packs();
  ASSERT_EQ(packs.size(), 2);
  for (const PackedWeights& pack : packs) {
    for (const void* data : {pack.source.data(), pack.contents.data()}) {
      EXPECT_GT(data, image.bytes.data());
      EXPECT_LT(data, image.bytes.data() + image.bytes.size());
    }
  }
}

TEST_F(EngineFile, CachesOfOtherBuildsAndUnknownSectionsAreIgnored) {
  std::vector<NewSection> sections = sections_of(transposed_conv());
  for (const SectionKind kind : {SectionKind::pack_index, static_cast<SectionKind>(999)}) {
    sections.emplace_back(kind, "RVV, build 0").add(Random(0).tensor({100}));
  }
  write(sections);

  const auto info = read_engine_info(path);
  EXPECT_FALSE(info->sections[0].stale);
  EXPECT_TRUE(info->sections[3].stale);
  EXPECT_EQ(info->sections[4].kind, "unknown");
  EXPECT_EQ(load(path).context().run({{"x", counting({1, 5, 5, 8})}}).at("y").shape(),
            Shape({1, 10, 10, 4}));
}

TEST_F(EngineFile, ANewerFormatIsNotCalledDamaged) {
  write({}, file::kFormatVersion + 1);
  EXPECT_TRUE(fails_with<UnsupportedError>("is from a newer release", [&] { load(path); }));
}

TEST_F(EngineFile, AnUnknownPrimitiveIsFromANewerRelease) {
  flatbuffers::FlatBufferBuilder out;
  const auto empty = out.CreateVector(std::vector<int32_t>());
  const std::vector nodes{schema::CreateNode(out, static_cast<schema::Primitive>(200),
                                             schema::CreateMatMul(out).Union(), empty, empty,
                                             empty.o)};
  const auto graph = schema::CreateGraph(out, empty.o, out.CreateVector(nodes), empty.o, empty.o);
  out.Finish(schema::CreateModel(out, empty.o, empty.o, graph));
  std::vector<NewSection> sections = sections_of({});
  sections[0] = NewSection(SectionKind::graph);
  sections[0].add(out);
  write(sections);
  EXPECT_TRUE(fails_with<UnsupportedError>("with primitive 200", [&] { load(path); }));
}

TEST_F(EngineFile, TheGraphIsVerifiedEvenIfItsChecksumHolds) {
  const std::vector<std::function<void(Graph&)>> faults{
      [](Graph& graph) { graph.nodes[0].inputs[0] = 99; },
      [](Graph& graph) { graph.nodes[0].inputs[0] = graph.nodes[0].outputs[0]; },
      [](Graph& graph) { graph.nodes[0].outputs.push_back(0); },
      [](Graph& graph) { graph.outputs[0].value = -1; },
      [](Graph& graph) { std::get<prim::Conv>(graph.nodes[0].primitive).groups = 0; },
      [](Graph& graph) { graph.values[graph.nodes[0].inputs[1]].constant = counting({3}); },
  };
  for (const auto& fault : faults) {
    Graph graph = transposed_conv();
    fault(graph);
    write(sections_of(graph));
    EXPECT_TRUE(fails_with("is damaged: its graph is not valid", [&] { load(path); }));
  }

  std::vector<NewSection> sections = sections_of(transposed_conv());
  sections[1] = NewSection(SectionKind::weights);
  write(sections);
  EXPECT_TRUE(fails_with("cannot lie at offset 0", [&] { load(path); }));
  sections.pop_back();
  write(sections);
  EXPECT_TRUE(fails_with("has no plugin_state section", [&] { load(path); }));
}

TEST_F(EngineFile, BranchesThatShareTablesWithoutEndAreRefused) {
  flatbuffers::FlatBufferBuilder out;
  const auto empty = out.CreateVector(std::vector<int32_t>()).o;
  auto graph = schema::CreateGraph(out, empty, empty, empty, empty);
  for (int depth = 0; depth < 24; ++depth) {
    const auto choice = schema::CreateIf(out, graph, graph, empty, empty).Union();
    const std::vector nodes{
        schema::CreateNode(out, schema::Primitive::If, choice, empty, empty, empty)};
    graph = schema::CreateGraph(out, empty, out.CreateVector(nodes), empty, empty);
  }
  out.Finish(schema::CreateModel(out, empty, empty, graph));
  std::vector<NewSection> sections = sections_of({});
  sections[0] = NewSection(SectionKind::graph);
  sections[0].add(out);
  write(sections);
  EXPECT_TRUE(fails_with("it is malformed", [&] { load(path); }));
}

TEST_F(EngineFile, TypesAreCheckedBeforeShapeRulesReadThem) {
  Builder builder;
  const ValueId x = builder.input("x", {DType::f32, {3, 3}});
  const ValueId indices = builder.input("indices", {DType::i64, {2, 1}});
  builder.output("y", builder.add(prim::Gather{prim::Gather::Kind::points}, {x, indices}));
  Graph graph = std::move(builder).finish();
  graph.values[graph.inputs[1].value].type.shape.back() = -1'000'000;
  write(sections_of(graph));
  EXPECT_TRUE(fails_with("negative dimension", [&] { load(path); }));
}

TEST_F(EngineFile, ListsOfLongNumbersNeedNotBeAligned) {
  alignas(int64_t) const std::array<uint32_t, 5> list{2, 7, 0, 0, 1};
  EXPECT_EQ(file::numbers(reinterpret_cast<const flatbuffers::Vector<int64_t>*>(list.data())),
            Shape({7, int64_t{1} << 32}));
}

TEST_F(EngineFile, OutputsOfOneNameHaveOneType) {
  Graph graph = transposed_conv();
  graph.outputs.insert(graph.outputs.begin(), {"y", graph.inputs[0].value});
  write(sections_of(graph));
  EXPECT_TRUE(fails_with("the name 'y' stands for both", [&] { load(path); }));

  const Engine twice = load_text("(float[n] x) => (y, y) { y = Neg(x) }");
  EXPECT_EQ(elements(twice.context().run({{"x", counting({1}, 2)}}).at("y")), std::vector{-2.F});
}

TEST_F(EngineFile, AZeroPointIsAValueOfItsType) {
  for (const auto& [dtype, zero] : {std::pair(DType::u8, -1), {DType::u8, 256}, {DType::i8, 128}}) {
    Builder builder;
    builder.output("y", builder.input("x", {dtype, {1}}));
    Graph graph = std::move(builder).finish();
    graph.values[0].type.quantization = Quantization{{1}, {zero}};
    write(sections_of(graph));
    EXPECT_TRUE(fails_with("is not a value of", [&] { load(path); }));
  }
}

TEST_F(EngineFile, ABoolIsZeroOrOne) {
  const Tensor truth(DType::boolean, {1});
  *static_cast<uint8_t*>(truth.data()) = 2;
  Builder builder;
  builder.output("y", builder.constant(truth));
  write(sections_of(std::move(builder).finish()));
  EXPECT_TRUE(fails_with("other numbers than 0 and 1", [&] { load(path); }));
}

TEST_F(EngineFile, DimensionsAndQuantizationSurvive) {
  const Dim a(Symbol::fresh("a"));
  const Dim b(Symbol::fresh("b"));
  const Dims counts{3 * a * a * b + 7, floor_divide(a + 1, 2) + floor_divide(a, b + 1),
                    max(min(min(a, b), 9) - 2, 0), broadcast(a, b)};
  Builder builder;
  const ValueId x = builder.input("x", {DType::u8, {a, b, 2}});
  for (const Dim& count : counts) {
    builder.output(count.to_string(), builder.add(prim::Iota{count}, {}));
  }
  const Quantization quantization{{0.5F, 2}, {3, 4}, 2};
  builder.output("y", builder.add(prim::Annotate{quantization}, {x}));
  const Graph graph = std::move(builder).finish();
  write(sections_of(graph));

  const Graph again = file::read_graph(open(), {});
  EXPECT_EQ(to_string(again), to_string(graph));
  EXPECT_EQ(again.type(again.outputs.back().value).quantization, quantization);
}

TEST_F(EngineFile, SavesAndLoadsThroughThePublicInterface) {
  const Engine engine = load_text(R"((float[n, 2] x) => (float[n, 2] y)
      <float[2, 2] w = {1, 2, 3, 4}> { y = MatMul(x, w) })");
  engine.prepare({{"x", {3, 2}}});
  EXPECT_EQ(engine.cached_plans(), 1);
  const Metadata metadata{{"bytes", std::string("\0\xFF", 2)}};
  engine.save(path, metadata);
  load(path).save(path);

  const Engine again = load(path);
  EXPECT_EQ(again.metadata(), metadata);
  EXPECT_EQ(read_engine_info(path)->sections[3].kind, "pack");
  EXPECT_EQ(elements(again.context().run({{"x", counting({1, 2}, 1)}}).at("y")),
            std::vector<float>({7, 10}));
}

}  // namespace
}  // namespace tenon::test
