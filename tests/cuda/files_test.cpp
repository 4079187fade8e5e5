// The cache of compiled kernels, and the file of tuned choices.

#include "cuda/driver/files.h"

#include <gtest/gtest.h>

#include <future>

#include "cuda/driver/disk_cache.h"
#include "cuda/driver/headers.h"
#include "cuda/run/choices_file.h"

namespace tenon::cuda {
namespace {

namespace fs = std::filesystem;

class HostFiles : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "tenon-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { fs::remove_all(folder); }

  std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }

  fs::path folder;
};

TEST_F(HostFiles, AKernelIsFoundOnlyUnderItsKey) {
  const std::string code("a\0b", 3);
  DiskCache(folder / "new").store("key", code);
  EXPECT_EQ(DiskCache(folder / "new").find("key"), code);
  EXPECT_EQ(DiskCache(folder / "new").find("other"), std::nullopt);
}

TEST_F(HostFiles, ADamagedKernelIsAbsentUntilStoredAgain) {
  DiskCache cache(folder);
  cache.store("key", "machine code");
  const fs::path path = files().at(0);
  const std::string whole = read_file(path).value();
  for (size_t position = 0; position < whole.size(); ++position) {
    std::string changed = whole;
    changed[position] ^= 1;
    for (const std::string& damaged : {changed, whole.substr(0, position)}) {
      ASSERT_TRUE(replace_file(path, damaged));
      ASSERT_EQ(cache.find("key"), std::nullopt);
    }
  }
  cache.store("key", "machine code");
  EXPECT_EQ(cache.find("key"), "machine code");
}

TEST_F(HostFiles, ACacheThatCannotBeWrittenKeepsNothing) {
  ASSERT_TRUE(replace_file(folder / "file", ""));
  for (const fs::path& place : {folder / "file" / "below", fs::path()}) {
    DiskCache cache(place);
    cache.store("key", "code");
    EXPECT_EQ(cache.find("key"), std::nullopt);
  }
}

TEST_F(HostFiles, TheCacheDropsItsLeastRecentlyUsed) {
  const std::string code(1000, 'x');
  DiskCache cache(folder, 3500);
  ASSERT_TRUE(replace_file(folder / "notes", code));
  for (const char* key : {"a", "b", "c"}) cache.store(key, code);
  for (const fs::path& path : files()) {
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(1));
  }
  ASSERT_TRUE(cache.find("a") && cache.find("c"));
  cache.store("d", code);
  EXPECT_FALSE(cache.find("b"));
  EXPECT_TRUE(cache.find("a") && cache.find("c") && cache.find("d"));
  EXPECT_TRUE(fs::exists(folder / "notes"));
}

TEST_F(HostFiles, ReadersNeverMeetAWriterHalfWay) {
  const std::string code(100000, 'x');
  const auto use = [&] {
    DiskCache cache(folder);
    for (int i = 0; i < 20; ++i) {
      cache.store("key", code);
      EXPECT_TRUE(cache.find("key") == code);
    }
  };
  auto other = std::async(std::launch::async, use);
  use();
  other.get();
  EXPECT_EQ(files().size(), 1);
}

TEST_F(HostFiles, ASourceDependsOnAllThatItIncludesAndNoMore) {
  const std::vector<Header> headers{
      {"a.cuh", "#include \"ptx/b.cuh\""}, {"ptx/b.cuh", "#include \"a.cuh\""}, {"c.cuh", ""}};
  std::vector<std::string> names;
  for (const Header& header : included_by("#include \"a.cuh\"\n#include \"a.cuh\"", headers)) {
    names.emplace_back(header.name);
  }
  EXPECT_EQ(names, (std::vector<std::string>{"a.cuh", "ptx/b.cuh"}));
}

TEST_F(HostFiles, ChoicesAreMergedAndSorted) {
  const fs::path path = folder / "choices.txt";
  EXPECT_TRUE(read_choices(path, "sm_90 half").empty());
  update_choices(path, "sm_90 half", {{"dot 2", "old"}, {"dot 3", "kept"}});
  update_choices(path, "sm_80 half", {{"dot 2", "other"}});
  update_choices(path, "sm_90 half", {{"dot 1", "new"}, {"dot 2", "newer"}});
  EXPECT_EQ(read_file(path),
            "sm_80 half\tdot 2\tother\n"
            "sm_90 half\tdot 1\tnew\n"
            "sm_90 half\tdot 2\tnewer\n"
            "sm_90 half\tdot 3\tkept\n");
  EXPECT_EQ(read_choices(path, "sm_80 half"), (Choices{{"dot 2", "other"}}));
}

TEST_F(HostFiles, AFileOfSomethingElseIsNotOverwrittenWithChoices) {
  ASSERT_TRUE(replace_file(folder / "notes", "a\tb\tc\nsome words\n"));
  EXPECT_THROW(update_choices(folder / "notes", "sm_90 half", {{"dot", "tile"}}), InvalidError);
  EXPECT_EQ(read_file(folder / "notes"), "a\tb\tc\nsome words\n");
  EXPECT_THROW(read_choices(folder, "sm_90 half"), InvalidError);
  EXPECT_THROW(update_choices(folder / "absent" / "file", "sm_90 half", {}), InvalidError);
}

}  // namespace
}  // namespace tenon::cuda
