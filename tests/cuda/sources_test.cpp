// What can be checked of the kernels without a GPU.
#include <map>
#include <regex>
#include <set>

#include "cuda/driver/compiler.h"
#include "cuda/driver/headers.h"
#include "cuda/harness.h"
#include "cuda/plan/planner.h"
#include "cuda/samples.h"

namespace tenon::test {
namespace {

/// Large enough for tiles and for a merge of sorted runs.
constexpr int64_t kSampleSize = 64;

std::set<std::string> sources_of(const Graph& graph, const cuda::Settings& settings) {
  PackCache packs;
  std::set<std::string> sources;
  for (const cuda::Step& step : cuda::Planner::plan(graph, settings, packs).steps) {
    sources.insert(std::get<cuda::Call>(step.work).text());
  }
  return sources;
}

std::set<std::string> sample_sources(int architecture) {
  // No plan has this kernel, which profiles use.
  std::set sources{cuda::Call({}, "mark.cuh", "mark").text()};
  for (const Graph& graph : sample_graphs(kSampleSize)) {
    sources.merge(sources_of(graph, {{.architecture = architecture}, cuda::Precision::half}));
  }
  return sources;
}

/// What the first group of `pattern` matches.
void collect(const std::string& text, const std::regex& pattern, std::set<std::string>& names) {
  for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end; ++match) {
    names.insert((*match)[1]);
  }
}

TEST(Sources, TheSamplesUseEveryTemplate) {
  std::set<std::string> defined;
  const std::regex definition(R"(void (\w+)\(\s*const Turn&)");
  for (const auto& header : cuda::embedded_headers())
    collect(std::string(header.text), definition, defined);
  std::set<std::string> used;
  const std::regex use(R"(Given given\) \{\s*(\w+))");
  for (const std::string& source : sample_sources(90)) collect(source, use, used);
  EXPECT_EQ(used, defined) << "add a graph to sample_graphs for each new kernel";
}

TEST(Sources, TheSamplesCompileForAmpereAndHopper) {
  for (const int architecture : {80, 90}) {
    for (const std::string& source : sample_sources(architecture)) {
      start_check([=] {
        cuda::DiskCache none("");
        EXPECT_FALSE(cuda::compile(source, architecture, none).empty());
      });
    }
  }
}

TEST(Sources, AreEqualWhereTheirKeysAre) {
  std::map<std::string, std::string> by_key;
  std::set<std::string> sources;
  for (const int64_t size : {5, 12}) {
    for (const Graph& graph : sample_graphs(size)) {
      for (const bool exact : {false, true}) {
        PackCache packs;
        const cuda::Settings settings{.precision = cuda::Precision::half, .exact = exact};
        for (const cuda::Step& step : cuda::Planner::plan(graph, settings, packs).steps) {
          const auto& call = std::get<cuda::Call>(step.work);
          EXPECT_EQ(by_key.try_emplace(call.key(), call.text()).first->second, call.text());
          sources.insert(call.text());
        }
      }
    }
  }
  EXPECT_EQ(by_key.size(), sources.size());
}

TEST(Sources, HoldNoNameFromTheModel) {
  const std::string name = "*/\"\n#error a name became code\n";
  for (const Graph& graph : sample_graphs(kSampleSize)) {
    Graph named = graph;
    for (Node& node : named.nodes) node.origins = {{name, name}};
    for (Port& port : named.inputs) port.name += name;
    for (Port& port : named.outputs) port.name += name;
    for (const bool exact : {false, true}) {
      EXPECT_EQ(sources_of(named, {.exact = exact}), sources_of(graph, {.exact = exact}));
    }
  }
}

TEST(Sources, OfGenericPlansDoNotDependOnSizes) {
  const std::vector<Graph> samples = sample_graphs(kSampleSize);
  for (const auto precision : {cuda::Precision::fp32, cuda::Precision::half}) {
    const cuda::Settings settings{.precision = precision, .exact = false};
    for (const int64_t size : {1, 2, 37, 1000}) {
      const std::vector<Graph> others = sample_graphs(size);
      for (size_t i = 0; i < samples.size(); ++i) {
        const std::set<std::string> known = sources_of(samples[i], settings);
        for (const std::string& source : sources_of(others[i], settings)) {
          EXPECT_TRUE(known.contains(source)) << to_string(others[i]) << "needs a new kernel:\n"
                                              << source;
        }
      }
    }
  }
}

}  // namespace
}  // namespace tenon::test
