//===- CacheTest.cpp - The cache on disk ----------------------------------===//
//
// Nothing is kept in memory, so each `compile` acts as a new process would. A
// miss replaces the entry's file, which shows as a new inode.
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace tilegemm::test;
namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr uid_t kNobody = 65534;

static void write(const fs::path &path, const std::string &text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

static std::string read(const fs::path &path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

static bool runsRight(int32_t device = TG_DEVICE_SIMULATOR,
                      const TgCompileOptions &options = {}) {
  return Memory(device).map(compile(kTwoLayers, options), {2, 2}, count(4)) ==
         kTwoLayersResult;
}

/// Runs `body` in that many processes at once, and counts those that give true.
static int countSuccesses(int processes, const std::function<bool()> &body) {
  std::vector<pid_t> children(processes);
  for (pid_t &child : children)
    if ((child = fork()) == 0)
      _exit(!body());
  return std::count_if(children.begin(), children.end(), [](pid_t child) {
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
  });
}

namespace {
class Cache : public testing::Test {
protected:
  using Files = std::map<fs::path, ino_t>;

  Cache() {
    std::string name = fs::temp_directory_path() / "tilegemm-test-XXXXXX";
    scratch = mkdtemp(name.data());
    set("TILEGEMM_CACHE_DIR", (scratch / "a cache").c_str());
    set("TILEGEMM_CACHE_MIB", "");
  }
  ~Cache() override {
    fs::remove_all(scratch);
    for (const auto &[name, value] : saved)
      setenv(name.c_str(), value.c_str(), true);
  }

  void set(const char *name, const char *value) {
    const char *before = std::getenv(name);
    saved.try_emplace(name, before ? before : "");
    setenv(name, value, true);
  }

  fs::path getFolder(const char *root = "a cache") const {
    return scratch / root / ("user-" + std::to_string(geteuid()));
  }

  Files list(const char *root = "a cache") const {
    Files files;
    std::error_code missing;
    for (const auto &file : fs::directory_iterator(getFolder(root), missing)) {
      struct stat status;
      lstat(file.path().c_str(), &status);
      files[file] = status.st_ino;
    }
    return files;
  }

  /// Whether `action` adds an entry.
  bool misses(const std::function<void()> &action) const {
    size_t before = list().size();
    action();
    return list().size() > before;
  }

  /// Does `damage` to each entry of a warm cache. They must all be made anew.
  void expectRecovery(const std::function<void(const fs::path &)> &damage) {
    ASSERT_TRUE(runsRight());
    for (const auto &[path, inode] : list())
      damage(path);
    Files damaged = list();
    EXPECT_TRUE(runsRight());
    Files mended = list();
    ASSERT_EQ(mended.size(), 2U);
    for (const auto &[path, inode] : mended)
      EXPECT_NE(inode, damaged.at(path));
  }

  /// A toolkit whose ptxas adds a line to `runs` each time.
  std::string makeToolkit(const std::string &cubin) {
    fs::path ptxas = scratch / "toolkit/bin/ptxas";
    write(ptxas, "#!/bin/sh\nfor output; do :; done\necho " + cubin +
                     " > \"$output\"\necho said\necho >> \"$0.runs\"\n");
    fs::permissions(ptxas, fs::perms::owner_all);
    return scratch / "toolkit";
  }
  size_t countRunsOfPtxas() const {
    return read(scratch / "toolkit/bin/ptxas.runs").size();
  }

  fs::path scratch;
  std::map<std::string, std::string> saved;
};
} // namespace

TEST_F(Cache, AHitCompilesNothingAndGivesTheSame) {
  auto describe = [] {
    Program program = compile(kTwoLayers);
    EXPECT_EQ(Memory().map(program, {2, 2}, count(4)), kTwoLayersResult);
    const char *ir = "";
    EXPECT_EQ(errorOf(tgGetIRAfter(program.get(), "tg-tile", &ir)), "");
    std::string text = std::string(ir) + tgGetKernel(program.get(), 0)->config;
    for (int32_t kind :
         {TG_ARTIFACT_PTX, TG_ARTIFACT_OBJECT, TG_ARTIFACT_HEADER})
      text += getArtifact(program, kind);
    return text;
  };
  std::string cold = describe();
  Files files = list();
  EXPECT_EQ(files.size(), 2U);
  EXPECT_EQ(describe(), cold);
  EXPECT_EQ(list(), files);
}

TEST_F(Cache, AHitKeepsRemarksAndTheTypesOfScalars) {
  auto run = [] {
    Program program = compile(R"(
      func.func @f(%x: f16, %to: memref<1xf32>) {
        %wide = arith.extf %x : f16 to f32
        linalg.fill ins(%wide : f32) outs(%to : memref<1xf32>)
        // A product of floats takes a plain kernel, which has a remark.
        %factors = memref.alloc() : memref<1x2xf32>
        %one = arith.constant 1.0 : f32
        linalg.fill ins(%one : f32) outs(%factors : memref<1x2xf32>)
        linalg.reduce { arith.mulf } ins(%factors : memref<1x2xf32>)
            outs(%to : memref<1xf32>) dimensions = [1]
        return
      })");
    Memory memory;
    Words to = memory.array({1});
    constexpr int64_t two = int64_t(1) << 62;
    EXPECT_EQ(memory.invoke(program, Words{two} + to), "");
    EXPECT_EQ(memory.read(to), Floats{2});
    return getArtifact(program, TG_ARTIFACT_REMARKS);
  };
  std::string remarks = run();
  EXPECT_NE(remarks, "");
  EXPECT_FALSE(misses([&] { EXPECT_EQ(run(), remarks); }));
}

TEST_F(Cache, PtxasRunsOnceForEachTextAndEachPtxas) {
  std::string toolkit = makeToolkit("old");
  TgCompileOptions options = {};
  options.toolkit = toolkit.c_str();
  auto get = [&](int32_t kind) {
    return getArtifact(compile(kTwoLayers, options), kind);
  };
  EXPECT_TRUE(runsRight(TG_DEVICE_SIMULATOR, options));
  EXPECT_EQ(countRunsOfPtxas(), 0U);
  EXPECT_TRUE(runsRight(TG_DEVICE_CUDA, options));
  EXPECT_EQ(countRunsOfPtxas(), 1U);
  EXPECT_TRUE(runsRight(TG_DEVICE_CUDA, options));
  options.sourceName = "the same kernels";
  EXPECT_EQ(get(TG_ARTIFACT_CUBIN), "old\n");
  EXPECT_EQ(get(TG_ARTIFACT_PTXAS_LOG), "said\n");
  EXPECT_EQ(countRunsOfPtxas(), 1U);

  makeToolkit("newer");
  EXPECT_EQ(get(TG_ARTIFACT_CUBIN), "newer\n");
  options.arch = "sm_80";
  get(TG_ARTIFACT_CUBIN);
  EXPECT_EQ(countRunsOfPtxas(), 3U);
}

TEST_F(Cache, AGpuDoesWithoutAPtxasThatFails) {
  std::string toolkit = makeToolkit("partial; exit 1;");
  TgCompileOptions options = {};
  options.toolkit = toolkit.c_str();
  EXPECT_TRUE(runsRight(TG_DEVICE_CUDA, options));
  EXPECT_EQ(list().size(), 2U);
}

TEST_F(Cache, EachIngredientChangesTheKey) {
  std::string source = "func.func @f() { return }";
  std::string tuning = scratch / "tuning", toolkit = scratch / "toolkit";
  fs::path libdevice = toolkit + "/nvvm/libdevice/libdevice.10.bc";
  TgCompileOptions options = {};
  std::function<void()> changes[] = {
      [] {},
      [&] { source += " "; },
      [&] { options.sourceName = "mine.mlir"; },
      [&] { options.entry = "f"; },
      [&] { options.arch = "sm_80"; },
      [&] { options.config = "stages=2"; },
      [&] {
        write(tuning, "tilegemm tuning 1\n");
        options.tuning = tuning.c_str();
      },
      [&] { write(tuning, "tilegemm tuning 1\n\n"); },
      [&] {
        write(libdevice, "one");
        options.toolkit = toolkit.c_str();
      },
      [&] {
        fs::last_write_time(libdevice, fs::last_write_time(libdevice) + 1s);
      }};
  for (const auto &change : changes) {
    SCOPED_TRACE(&change - changes);
    change();
    EXPECT_TRUE(misses([&] { compile(source, options); }));
    Files files = list();
    compile(source, options);
    EXPECT_EQ(list(), files);
  }
}

TEST_F(Cache, AFailureIsNotKept) {
  EXPECT_FALSE(misses([] { EXPECT_EQ(tryCompile("nonsense"), nullptr); }));
}

TEST_F(Cache, EightProcessesShareAColdOne) {
  EXPECT_EQ(countSuccesses(8, [] { return runsRight(); }), 8);
  Files files = list();
  EXPECT_EQ(files.size(), 2U);
  EXPECT_TRUE(runsRight());
  EXPECT_EQ(list(), files);
}

TEST_F(Cache, ATruncatedEntryIsMadeAnew) {
  for (double share : {0.0, 0.001, 0.5, 0.9999})
    expectRecovery([&](const fs::path &path) {
      fs::resize_file(path, uintmax_t(double(fs::file_size(path)) * share));
    });
}

TEST_F(Cache, AnEntryWithOneWrongBitIsMadeAnew) {
  for (double share : {0.0, 0.5, 0.9999})
    expectRecovery([&](const fs::path &path) {
      std::string text = read(path);
      text[size_t(double(text.size()) * share)] ^= 1;
      write(path, text);
    });
}

TEST_F(Cache, AnEntryUnderAnothersNameIsMadeAnew) {
  compile("func.func @f() { return }");
  fs::rename(list().begin()->first, scratch / "other");
  expectRecovery(
      [&](const fs::path &path) { write(path, read(scratch / "other")); });
}

TEST_F(Cache, ALinkOrAPipeIsNoEntry) {
  expectRecovery([&](const fs::path &path) {
    fs::rename(path, scratch / path.filename());
    fs::create_symlink(scratch / path.filename(), path);
  });
  expectRecovery([](const fs::path &path) {
    fs::remove(path);
    mkfifo(path.c_str(), S_IRWXU);
  });
}

TEST_F(Cache, OnlyTheUserCanReadIt) {
  mode_t before = umask(0);
  EXPECT_TRUE(runsRight());
  umask(before);
  EXPECT_EQ(fs::status(getFolder()).permissions(), fs::perms(0700));
  for (const auto &[path, inode] : list())
    EXPECT_EQ(fs::status(path).permissions(), fs::perms(0600));
}

TEST_F(Cache, AnEntryThatOthersCanWriteIsMadeAnew) {
  for (int mode : {0620, 0602})
    expectRecovery(
        [&](const fs::path &path) { fs::permissions(path, fs::perms(mode)); });
  if (geteuid() == 0)
    expectRecovery([](const fs::path &path) {
      EXPECT_EQ(chown(path.c_str(), kNobody, -1), 0);
    });
}

TEST_F(Cache, AFolderThatOthersCanWriteIsNeitherReadNorWritten) {
  compile(kTwoLayers);
  fs::path entry = list().begin()->first;
  fs::last_write_time(entry, fs::last_write_time(entry) - 1h);
  auto expectUnused = [&, lastUse = fs::last_write_time(entry)] {
    EXPECT_FALSE(misses([] { EXPECT_TRUE(runsRight()); }));
    EXPECT_EQ(fs::last_write_time(entry), lastUse);
  };
  fs::permissions(getFolder(), fs::perms(0770));
  expectUnused();
  fs::permissions(getFolder(), fs::perms(0700));
  if (geteuid() == 0 && chown(getFolder().c_str(), kNobody, -1) == 0)
    expectUnused();
}

TEST_F(Cache, AReadOnlyOneServesWhatItHas) {
  fs::permissions(scratch, fs::perms::all);
  auto asUser = [&] {
    // Root may write anywhere.
    if (geteuid() == 0 && seteuid(kNobody) != 0)
      return false;
    compile(kTwoLayers);
    Files files = list();
    fs::path entry = files.begin()->first;
    auto longAgo = fs::last_write_time(entry) - 1h;
    fs::last_write_time(entry, longAgo);
    fs::permissions(getFolder(), fs::perms(0500));
    bool isRight = runsRight();
    fs::permissions(getFolder(), fs::perms(0700));
    return isRight && list() == files && fs::last_write_time(entry) > longAgo;
  };
  EXPECT_EQ(countSuccesses(1, asUser), 1);
}

TEST_F(Cache, OneThatCannotBeMadeIsDoneWithout) {
  write(scratch / "a cache", "a file");
  EXPECT_TRUE(runsRight());
}

TEST_F(Cache, WhatWasUsedLongestAgoGoesFirst) {
  set("TILEGEMM_CACHE_MIB", "1");
  compile(kTwoLayers);
  fs::path used = list().begin()->first;
  fs::path abandoned = getFolder() / (std::string(64, 'a') + ".12");
  fs::path newer = getFolder() / std::string(64, 'b');
  fs::path foreign = getFolder() / "notes";
  auto time = fs::last_write_time(used) - 10h;
  fs::last_write_time(used, time);
  for (const fs::path &path : {foreign, abandoned, newer}) {
    write(path, std::string(600000, ' '));
    fs::last_write_time(path, time += 1h);
  }
  EXPECT_TRUE(runsRight());
  EXPECT_FALSE(fs::exists(abandoned));
  EXPECT_TRUE(fs::exists(used) && fs::exists(newer) && fs::exists(foreign));
}

TEST_F(Cache, TheEnvironmentMovesOrStopsIt) {
  std::string source = "func.func @f() { return }";
  set("TILEGEMM_CACHE_MIB", "0");
  compile(source);
  EXPECT_TRUE(fs::is_empty(scratch));
  for (const char *size : {"-1", "1G", "99999999999"}) {
    set("TILEGEMM_CACHE_MIB", size);
    EXPECT_EQ(tryCompile(source), nullptr);
    EXPECT_TRUE(contains(tgGetLastError(), "TILEGEMM_CACHE_MIB must be"));
  }

  set("TILEGEMM_CACHE_MIB", "");
  set("TILEGEMM_CACHE_DIR", "");
  set("HOME", scratch.c_str());
  set("XDG_CACHE_HOME", (scratch / "xdg").c_str());
  compile(source);
  EXPECT_EQ(list("xdg/tilegemm").size(), 1U);
  set("XDG_CACHE_HOME", "");
  compile(source);
  EXPECT_EQ(list(".cache/tilegemm").size(), 1U);
}
