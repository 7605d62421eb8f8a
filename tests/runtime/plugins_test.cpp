// Finding and loading plugins, and the cache of what they build.
#include "runtime/plugins.h"

#include "runtime/blake2.h"
#include "runtime/device.h"
#include "runtime/quench.h"
#include "tests/runtime/mock_device.h"
#include "tests/runtime/scratch_folder.h"
#include "tests/support/outcomes.h"

namespace quench::runtime {
namespace {

namespace fs = std::filesystem;
using quench::testing::FailsWith;
using quench::testing::OffloadedNetwork;
using quench::testing::ScopedVariable;
using quench::testing::Succeeds;
using ::testing::AllOf;

class Plugins : public testing::ScratchFolder {
 protected:
  const ScopedVariable path{"QUENCH_PLUGIN_PATH",
                            text(':', folder, "/absent:", folder, "::" QUENCH_STUB_PLUGINS)};
};

TEST_F(Plugins, AreFoundOnThePathAndThenBesideTheProgram) {
  const fs::path build = fs::canonical("/proc/self/exe").parent_path().parent_path();
  EXPECT_THAT(pluginFolders(), ::testing::ElementsAre(folder + "/absent", folder,
                                                      QUENCH_STUB_PLUGINS, build / "lib/quench"));
  const Result<const quench_plugin*> stub = loadPlugin("stub");
  ASSERT_THAT(stub, Succeeds());
  EXPECT_STREQ((*stub)->version, "0.5");
  EXPECT_THAT(Device::open({"stub"}, 0), FailsWith("'stub' 0.5 is built only to compile"));

  write("quench_stub.json", "{}");
  write("quench_other.txt", "");
  EXPECT_EQ(*findPlugin("stub"), folder + "/quench_stub");
  EXPECT_THAT(loadPlugin("stub"), FailsWith("the manifest is there, but this library is not"));
  const std::vector<std::string> names = pluginNames();
  EXPECT_EQ(std::ranges::count(names, "stub"), 1);
  EXPECT_EQ(std::ranges::count(names, "other"), 0);

  fs::create_symlink(QUENCH_STUB_PLUGINS "/quench_stub.so", folder + "/quench_stub.so");
  EXPECT_EQ(*loadPlugin("stub"), *stub);
}

TEST_F(Plugins, OneThatCannotBeUsedIsRefusedWithTheFix) {
  EXPECT_THAT(loadPlugin("npu"), AllOf(FailsWith("no plugin for target 'npu' in " + folder),
                                       FailsWith("future, "), FailsWith("QUENCH_PLUGIN_PATH")));
  EXPECT_THAT(loadPlugin("../stub"), FailsWith("cannot be a target's name"));
  EXPECT_THAT(loadPlugin("future"),
              FailsWith("quench_future.so: the plugin has ABI version 2, but this Quench has "
                        "version 1; upgrade Quench, or rebuild the plugin"));
  EXPECT_THAT(loadPlugin("hidden"), FailsWith("does not export quench_plugin_entry"));
  write("quench_text.so", "This is not a library.");
  EXPECT_THAT(loadPlugin("text"), FailsWith("quench_text.so: cannot load it: "));
  fs::copy(QUENCH_STUB_PLUGINS "/quench_stub.so", folder + "/quench_renamed.so");
  EXPECT_THAT(loadPlugin("renamed"), FailsWith("calls itself 'stub', but its file says 'renamed'"));
}

TEST_F(Plugins, ATableMayBeShorterOrLongerThanTheHostsButNotBroken) {
  const auto* poison = reinterpret_cast<const quench_queues_extension*>(&path);
  static const quench_plugin older{.struct_size = offsetof(quench_plugin, device_list),
                                   .abi_version = 1,
                                   .name = "older",
                                   .version = "1",
                                   .queues = poison};
  EXPECT_EQ(quench_plugin_register(&older), nullptr);
  EXPECT_EQ((*loadPlugin("older"))->queues, nullptr);
  static const std::array<quench_plugin, 2> newer{{{sizeof(newer), 1, "newer", "1"}, {99}}};
  EXPECT_THAT(registerPlugin(newer.data()), Succeeds());

  quench_plugin table{sizeof(table), 1, "older", "2"};
  EXPECT_THAT(registerPlugin(&table), FailsWith("registered as 'older' already"));
  const quench_queues_extension hollow{sizeof(hollow)};
  table.queues = &hollow;
  EXPECT_THAT(registerPlugin(&table), FailsWith("extensions lacks"));
  table.close = [](quench_device*) {};
  EXPECT_THAT(registerPlugin(&table), FailsWith("all of open, close"));
  table.version = nullptr;
  EXPECT_THAT(registerPlugin(&table), FailsWith("lacks a name or a version"));
  table.struct_size = 8;
  EXPECT_THAT(registerPlugin(&table), FailsWith("struct_size is 8"));
  EXPECT_THAT(registerPlugin(nullptr), FailsWith("no table"));
}

class Cache : public testing::ScratchFolder {
 protected:
  /// How many programs the plugin builds in one load.
  int builds(const OffloadedNetwork& loaded, ModelOptions options = {}) {
    options.cacheFolder = options.cacheFolder.value_or(folder + "/deep/cache");
    mock.builds = 0;
    const auto model = *loaded.load(options);
    EXPECT_EQ(model->cacheUse().misses, mock.builds);
    EXPECT_EQ(model->cacheUse().hits, 2 - mock.builds);
    return mock.builds;
  }

  std::vector<fs::path> entries(const std::string& below = "/deep/cache") const {
    std::error_code absent;
    return {fs::directory_iterator(folder + below, absent), {}};
  }

  testing::MockDevices mock;
  OffloadedNetwork network{"full", 64};
};

TEST_F(Cache, HitsUntilSomethingThatAProgramDependsOnChanges) {
  EXPECT_EQ(builds(network), 2);
  EXPECT_EQ(builds(network), 0);
  EXPECT_EQ(entries().size(), 2U);
  EXPECT_EQ(builds(OffloadedNetwork("full", 64, 2)), 1) << "the pool has no weights";
  EXPECT_EQ(builds(OffloadedNetwork("bare", 64)), 2);
  EXPECT_EQ(builds(network, {.device = "1"}), 2);
  EXPECT_EQ(builds(network, {.targetOptions = {"lanes=3"}}), 2);
  EXPECT_EQ(builds(network, {.holdsFastMemory = true}), 2);
  EXPECT_EQ(builds(network, {.cacheFolder = ""}), 2);
  mock.driverVersion = "8";
  EXPECT_EQ(builds(network), 2);
  network.targets[0].options["unroll"] = "true";
  EXPECT_EQ(builds(network), 2);
  EXPECT_EQ(builds(network), 0);
}

TEST_F(Cache, ADamagedEntryIsAMissAndIsReplaced) {
  builds(network);
  const std::vector<fs::path> files = entries();
  const size_t size = fs::file_size(files.at(0));
  for (size_t position = 0; position < size; ++position) {
    std::fstream file(files[0], std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(position).get();
    file.seekp(position).put(static_cast<char>(byte ^ 1)).flush();
    ASSERT_EQ(builds(network), 1) << "byte " << position;
    fs::resize_file(files[0], position);
    ASSERT_EQ(builds(network), 1) << "size " << position;
  }
  fs::copy_file(files[0], files.at(1), fs::copy_options::overwrite_existing);
  EXPECT_EQ(builds(network), 1) << "an entry under another's name";
  fs::remove(files[0]);
  fs::create_directory(files[0]);
  EXPECT_EQ(builds(network), 1);
  EXPECT_EQ(entries().size(), 2U) << "a write that fails leaves nothing";
}

TEST_F(Cache, ItsFolderComesFromTheEnvironmentUnlessOneIsGiven) {
  const auto load = [&] { return Model::create(network.program()); };
  const ScopedVariable home("HOME", folder + "/home");
  const ScopedVariable relative("XDG_CACHE_HOME", "relative");
  const ScopedVariable off("QUENCH_CACHE_DIR", "");
  EXPECT_THAT(load(), Succeeds());
  EXPECT_FALSE(fs::exists(folder));
  const ScopedVariable unset("QUENCH_CACHE_DIR", std::nullopt);
  EXPECT_THAT(load(), Succeeds());
  EXPECT_EQ(entries("/home/.cache/quench").size(), 2U);
  const ScopedVariable base("XDG_CACHE_HOME", folder + "/base");
  EXPECT_THAT(load(), Succeeds());
  EXPECT_EQ(entries("/base/quench").size(), 2U);
  const ScopedVariable unusable("XDG_CACHE_HOME", write("file", ""));
  EXPECT_THAT(load(), Succeeds());
  const ScopedVariable chosen("QUENCH_CACHE_DIR", folder + "/file/cache");
  EXPECT_THAT(load(), FailsWith("cannot use " + folder + "/file/cache as the cache"));
  EXPECT_EQ(builds(network), 2);
}

// The digests are those of Python's hashlib.blake2b(bytes(i % 251 for i in range(n)),
// digest_size=32).
TEST(Blake2b, GivesTheStandardDigestsAroundTheSizeOfABlock) {
  for (const auto& [size, expected] : std::map<size_t, std::string>{
           {0, "0e5751c026e543b2e8ab2eb06099daa1d1e5df47778f7787faab45cdf12fe3a8"},
           {3, "3d8c3d594928271f44aad7a04b177154806867bcf918e1549c0bc16f9da2b09b"},
           {128, "c3582f71ebb2be66fa5dd750f80baae97554f3b015663c8be377cfcb2488c1d1"},
           {129, "f7f3c46ba2564ff4c4c162da1f5b605f9f1c4aa6a20652a9f9a337c1a2f5b9c9"},
           {1000, "b372d0608f720c8c3dd41e9c8eecb10143b41abe520b616607e754bf79c08331"},
       }) {
    std::vector<std::byte> bytes(size);
    for (size_t index = 0; index < size; ++index) {
      bytes[index] = static_cast<std::byte>(index % 251);
    }
    std::string digits;
    for (const uint8_t byte : blake2b(bytes)) {
      digits += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
    EXPECT_EQ(digits, expected) << size;
  }
}

}  // namespace
}  // namespace quench::runtime
