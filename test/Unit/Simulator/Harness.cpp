//===- Harness.cpp - Runs a few lines of PTX ------------------------------===//

#include "Harness.h"

namespace tilegemm::simulator {

Snippet::Snippet(std::string body, uint32_t threads, uint32_t blocks,
                 uint32_t clusterSize)
    : body(std::move(body)) {
  config.block = {threads, 1, 1};
  config.grid = {blocks, 1, 1};
  config.cluster = {clusterSize, 1, 1};
  config.sharedBytes = 33 << 10;
}

static std::string expandWaits(std::string text) {
  for (size_t start; (start = text.find("WAIT(")) != std::string::npos;) {
    size_t comma = text.find(',', start), end = text.find(");", start);
    text.replace(start, end + 2 - start,
                 "{ .reg .pred done; again: "
                 "mbarrier.try_wait.parity.shared.b64 done, [" +
                     text.substr(start + 5, comma - start - 5) + "]" +
                     text.substr(comma, end - comma) + "; @!done bra again; }");
  }
  return text;
}

std::string Snippet::getPtx() const {
  // All on one line, so that the body starts on line 5.
  return ".version 8.6\n.target " + target + "\n.address_size 64\n" +
         declarations +
         ".extern .shared .align 1024 .b8 dynamic[]; "
         ".visible .entry test(.param .u64 p0, .param .u64 p1, "
         ".param .align 64 .b8 p2[128]) { "
         ".reg .pred %p<8>, isFirst, inWarp0, inBlock0; .reg .b16 %h<8>; "
         ".reg .b32 %r<64>, tid, lane, warp, block, rank, smem, mine, bar; "
         ".reg .b64 %rd<8>, data, myData, scratch, map; "
         "mov.u32 tid, %tid.x; mov.u32 lane, %laneid; shr.u32 warp, tid, 5; "
         "mov.u32 block, %ctaid.x; mov.u32 rank, %cluster_ctarank; "
         "setp.eq.u32 isFirst, tid, 0; setp.eq.u32 inWarp0, warp, 0; "
         "setp.eq.u32 inBlock0, block, 0; mov.u32 smem, dynamic; "
         "mad.lo.u32 mine, tid, 4, smem; add.u32 bar, smem, 32768; "
         "ld.param.u64 data, [p0]; mad.wide.u32 myData, tid, 4, data; "
         "ld.param.u64 scratch, [p1]; cvta.param.u64 map, p2;\n" +
         expandWaits(body) + "\n}\n";
}

std::string Snippet::runModule(const std::string &ptx) {
  std::unique_ptr<Simulator> device = std::move(*Simulator::create(options));
  runtime::DeviceAddress address = *device->allocate(data.size());
  runtime::DeviceAddress scratch = *device->allocate(1024);
  EXPECT_FALSE(
      device->copyToDevice(address, data.data(), data.size()).failed());
  runtime::TensorMapDescription description = map;
  description.base += address;
  runtime::TensorMap encoded = {};
  if (map.rank)
    if (Status status = device->encodeTensorMap(description, encoded);
        status.failed())
      return status.message();

  Result<runtime::ModuleHandle> module = device->loadModule(ptx);
  if (module.failed())
    return module.message();
  auto kernel = device->getKernel(*module, "test", config.sharedBytes);
  if (kernel.failed())
    return kernel.message();
  void *arguments[] = {&address, &scratch, &encoded};
  Status status = device->launch(*kernel, config, arguments);
  EXPECT_FALSE(device->copyToHost(data.data(), address, data.size()).failed());
  statistics = device->getStatistics();
  return status.failed() ? status.message() : "";
}

uint64_t Snippet::getStatistic(std::string_view name) const {
  for (const Statistic &statistic : statistics)
    if (statistic.name == name)
      return statistic.value;
  ADD_FAILURE() << "no statistic " << name;
  return 0;
}

void Snippet::expectEachMarkedLineIsNeeded() {
  const std::string marker = "// else ";
  const std::vector<uint8_t> initial = data;
  for (options.seed = 0; options.seed < 8; ++options.seed) {
    data = initial;
    for (size_t at = body.find(marker); at != std::string::npos;
         at = body.find(marker, at + 1)) {
      size_t start = body.rfind('\n', at) + 1, end = body.find('\n', at);
      std::string line = body.substr(start, end - start);
      std::string kinds = "|" + line.substr(at + marker.size() - start) + "|";
      Snippet mutant = *this;
      mutant.body.erase(start, line.size());
      std::string message = mutant.run();
      std::string kind = message.substr(0, message.find(" in kernel"));
      EXPECT_NE(kinds.find("|" + kind + "|"), std::string::npos)
          << "seed " << options.seed << ", without" << line << "\n"
          << message;
    }
    EXPECT_EQ(run(), "") << "seed " << options.seed;
  }
}

} // namespace tilegemm::simulator
