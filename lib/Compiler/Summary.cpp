//===- Summary.cpp - What became of a program, in a few lines -------------===//
//
//   8 products: 5 wgmma, 2 ffma, 1 left alone
//   120 launches: 7 for products, 112 between products, 1 plain
//   missed the tensor cores:
//     model.mlir:410:11 and 1 more: its factors are f32 ...
//
// Ops count once, also in a loop. Where the run chooses by alignment, only the
// kernels for aligned operands count.
//
//===----------------------------------------------------------------------===//

#include "Summary.h"

#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Dialect/Utils.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// Counts of a few things, in the order in which they first came.
class Tally {
public:
  void add(StringRef what, Location loc) {
    auto [known, isNew] = places.try_emplace(what, rows.size());
    if (isNew)
      rows.push_back({what.str(), loc, 0});
    ++rows[known->second].count;
  }
  void printCounts(raw_ostream &os, StringRef one, StringRef many) const;
  void printReasons(raw_ostream &os, StringRef heading);

private:
  struct Row {
    std::string what;
    Location first;
    size_t count;
  };
  std::vector<Row> rows;
  llvm::StringMap<size_t> places;
};
} // namespace

std::string(::tilegemm::describePlace)(Location loc) {
  auto place = loc->findInstanceOf<FileLineColLoc>();
  if (!place)
    return "an op";
  return llvm::formatv("{0}:{1}:{2}", place.getFilename().getValue(),
                       place.getLine(), place.getColumn());
}

void Tally::printCounts(raw_ostream &os, StringRef one, StringRef many) const {
  size_t total = 0;
  for (const Row &row : rows)
    total += row.count;
  os << total << ' ' << (total == 1 ? one : many);
  for (auto [index, row] : llvm::enumerate(rows))
    os << (index ? ", " : ": ") << row.count << ' ' << row.what;
  os << '\n';
}

void Tally::printReasons(raw_ostream &os, StringRef heading) {
  constexpr size_t kMaxReasons = 4;
  if (rows.empty())
    return;
  os << heading << ":\n";
  llvm::sort(rows, [&](const Row &lhs, const Row &rhs) {
    return std::pair(rhs.count, places.lookup(lhs.what)) <
           std::pair(lhs.count, places.lookup(rhs.what));
  });
  for (const Row &row : ArrayRef(rows).take_front(kMaxReasons)) {
    os << "  " << describePlace(row.first);
    if (row.count > 1)
      os << " and " << row.count - 1 << " more";
    os << ": " << row.what << '\n';
  }
  if (rows.size() > kMaxReasons)
    os << "  and for " << rows.size() - kMaxReasons << " other reasons\n";
}

static bool isFallback(Operation *op) {
  for (Region *region = op->getParentRegion(); region;
       region = region->getParentRegion())
    if (region->getParentOp()->hasAttr(kFallbackAttrName) &&
        region->getRegionNumber() == 1)
      return true;
  return false;
}

static std::string explainFfma(gpu::GPUFuncOp kernel, const Config &config) {
  Type factor;
  kernel.walk([&](MmaOp mma) { factor = mma.getElementType(kRow); });
  if (factor && factor.isF32() && config.precision == Precision::Full)
    return "its factors are f32; export it in 16 bits, or allow precision=tf32 "
           "or precision=bf16x6";
  if (!factor)
    return "it has nothing to sum";
  return llvm::formatv("{0} has no instruction for {1}, or the config asks for "
                       "mma=ffma",
                       config.getGpu().name, factor);
}

/// What a kernel that is no product's is for, by the name that its pass gave.
static StringRef describeOtherKernel(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .StartsWith("split_", "to split factors")
      .StartsWith("pad_", "to copy factors")
      .StartsWith("list_groups", "to list groups")
      .StartsWith("reduce", "to add up parts of K")
      .StartsWith("rows_", "between products")
      .StartsWith("plain_", "plain")
      .Default("of your own kernels");
}

std::string(::tilegemm::summarize)(ModuleOp module,
                                   MutableArrayRef<Diagnostic> findings) {
  Tally products, launches, missed, copied, unfused;
  SymbolTableCollection symbols;
  // The ops that were refused at first, and joined an epilogue as a rows op.
  DenseSet<Attribute> joined;
  module.walk([&](LaunchOp launch) {
    if (isFallback(launch))
      return;
    Location loc = launch.getLoc();
    auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
        launch, launch.getKernel());
    Config config = kernel ? getKernelConfig(kernel) : Config();
    StringRef name = launch.getKernel().getRootReference();
    if (name.starts_with("gemm") && config.tile.isSet()) {
      launches.add("for products", loc);
      products.add(getName(config.mma), loc);
      if (auto fused = dyn_cast<FusedLocWith<ArrayAttr>>(loc))
        joined.insert_range(fused.getMetadata());
      if (config.mma == MmaKind::Ffma)
        missed.add(explainFfma(kernel, config), loc);
      return;
    }
    launches.add(describeOtherKernel(name), loc);
    if (name.starts_with("pad_"))
      copied.add(
          "an input of this product is copied first: its rows are not "
          "aligned, K is not contiguous, or converting it once is faster",
          loc);
  });
  for (Diagnostic &remark : findings) {
    Finding finding = *getFinding(remark);
    Location loc = remark.getLocation();
    std::string message = remark.str();
    if (finding == Finding::LeftAlone) {
      // Its launch tells whether it became a reduction or a plain kernel.
      products.add("left alone", loc);
      missed.add(message, loc);
    } else if (finding == Finding::Copied) {
      copied.add(message, loc);
    } else if (finding == Finding::NotFused &&
               !joined.contains(LocationAttr(loc))) {
      unfused.add(message, loc);
    }
  }

  std::string text;
  llvm::raw_string_ostream os(text);
  products.printCounts(os, "product", "products");
  launches.printCounts(os, "launch", "launches");
  missed.printReasons(os, "missed the tensor cores");
  copied.printReasons(os, "copied at each call");
  unfused.printReasons(os, "not fused");
  return text;
}
