//===- ConfigTest.cpp - Configs as text -----------------------------------===//

#include "Problems.h"

#include <sstream>

using namespace tilegemm;
using namespace tilegemm::test;

namespace {

std::string getError(std::string_view text) {
  Result<Config> config = Config::parse(text);
  return config.failed() ? config.message() : "accepted";
}

/// Every key, and none with its fallback.
const std::string kEverything =
    "arch=sm_86 tile=64x208x32 warps=4x2 stages=3 copy=cp_async mma=mma_sync "
    "precision=tf32 fast_math=off epilogue=shuffle staging=3x64 align=16x8x4 "
    "cluster=2x1 split=5 reduce=cluster stream_k=6 swap=on pad=a side_tiles=on "
    "shared=padded specialize=off pingpong=on stagger=on trim=off repack=off "
    "prefetch=on interleave=off double_buffer=b blocks_per_sm=2 persistent=on "
    "band=7 dependent_launch=off l2_prefetch=on evict_first=ab "
    "evict_results=on sms=78";

TEST(Config, EverythingHasEachKey) {
  std::string keys;
  std::istringstream words(kEverything);
  for (std::string word; words >> word;)
    keys += (keys.empty() ? "" : ", ") + word.substr(0, word.find('='));
  EXPECT_EQ(getError("x=1"), "unknown config key 'x'; the keys are " + keys);
}

TEST(Config, PrintsWhatItParsed) {
  EXPECT_EQ(parse(kEverything).str(), kEverything);
  EXPECT_EQ(parse("").str(), "");
  // A setting that equals its fallback is still the user's choice.
  EXPECT_EQ(parse("stages=1").str(), "stages=1");
}

TEST(Config, PutsEachValueInItsSetting) {
  Config config = parse(kEverything);
  EXPECT_EQ(*config.tile, (Config::Triple{64, 208, 32}));
  EXPECT_EQ(config.getNumWarps(), 8);
  EXPECT_EQ(config.getNumSharers(), 2);
  EXPECT_EQ(config.getClusterSize(), 2 * 5);
  EXPECT_EQ(config.getGpu().computeCapability, 86);
  EXPECT_EQ(*config.copy, CopyMode::CpAsync);
  EXPECT_EQ(*config.mma, MmaKind::MmaSync);
  EXPECT_EQ(*config.precision, Precision::Tf32);
  EXPECT_EQ(*config.epilogue, EpilogueMode::Shuffle);
  EXPECT_EQ(*config.shared, SharedMode::Padded);
  EXPECT_EQ(*config.pad, OperandSet::A);
  EXPECT_EQ(*config.doubleBuffer, OperandSet::B);
  EXPECT_TRUE(config.persistent && !config.specialize);
}

TEST(Config, TakesWordsInAnyOrderAndSpacing) {
  EXPECT_EQ(parse("\tstages=2,\r\n copy=tma  arch=sm_90a,"),
            parse("arch=sm_90a stages=2 copy=tma"));
}

TEST(Config, SuggestionsNeverOverrule) {
  Config config = parse("stages=1 copy=tma");
  config.suggest(parse("stages=4 band=2"));
  config.copy.suggest(CopyMode::Registers);
  EXPECT_EQ(config.str(), "stages=1 copy=tma band=2");
}

TEST(Config, RefusesWordsThatAreNoSettings) {
  EXPECT_EQ(getError("stages"),
            "expected KEY=VALUE in the config, but found 'stages'");
  EXPECT_EQ(getError("stages=2 stages=2"),
            "config key 'stages' is given twice");
  std::string unknown = "unknown config key 'Tile'; the keys are arch, tile, ";
  EXPECT_EQ(getError("Tile=8x8x8").substr(0, unknown.size()), unknown);
  EXPECT_EQ(getError("copy=async"), "config key 'copy' cannot be 'async'; it "
                                    "takes one of registers, cp_async, tma");
  EXPECT_EQ(getError("repack=1"),
            "config key 'repack' cannot be '1'; it takes one of off, on");
  EXPECT_NE(getError("arch=sm_90").find("use one of sm_75, sm_80"),
            std::string::npos);
}

TEST(Config, RefusesMalformedNumbers) {
  for (std::string text : {"", "0", "-1", "+1", "1025", "4294967298", "2.0",
                           "2x", "0x2", "two", "=2"})
    EXPECT_EQ(getError("stages=" + text),
              "config key 'stages' cannot be '" + text +
                  "'; it takes a number from 1 to 1024");
  for (std::string text :
       {"", "2", "2x", "x2", "2xx2", "2x2x2", "2x2x", "2X2", "2x0", "2048x1"})
    EXPECT_EQ(getError("warps=" + text),
              "config key 'warps' cannot be '" + text +
                  "'; it takes 2 numbers from 1 to 1024, joined by 'x'");
}

} // namespace
