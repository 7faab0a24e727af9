//===- Ptx.cpp - Joining and assembling PTX -------------------------------===//

#include "Ptx.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace tilegemm;

/// The rest of the first line that starts with `directive`, and the lines
/// after.
static std::pair<StringRef, StringRef> findDirective(StringRef ptx,
                                                     StringRef directive) {
  return ptx.split(("\n" + directive + " ").str()).second.split('\n');
}

Result<std::string> tilegemm::joinPtx(ArrayRef<Image> images) {
  if (images.empty())
    return std::string();
  auto getVersion = [](const Image &image) {
    return findDirective(image.ptx, ".version").first;
  };
  StringRef newest =
      max_element(images, [&](const Image &left, const Image &right) {
        return getVersion(left).compare_numeric(getVersion(right)) < 0;
      })->ptx;
  auto getBody = [](StringRef ptx) {
    return findDirective(ptx, ".address_size").second;
  };
  StringRef target = findDirective(newest, ".target").first;

  std::string joined = newest.drop_back(getBody(newest).size()).str();
  for (const Image &image : images) {
    StringRef other = findDirective(image.ptx, ".target").first;
    if (other != target)
      return Status::failure(("kernels for " + target + " and for " + other +
                              " cannot be one module; compile each entry by "
                              "itself")
                                 .str());
    joined += getBody(image.ptx);
  }
  return joined;
}

/// Spills and the C75xx messages, which say that wgmma was serialised, are mere
/// information to ptxas.
static std::string findWarnings(StringRef log) {
  std::string warnings;
  StringRef function;
  for (StringRef line : split(log, '\n')) {
    if (StringRef name = line.split("Function properties for ").second;
        !name.empty())
      function = name;
    if (line.contains("bytes spill") &&
        !line.contains(" 0 bytes spill stores, 0 bytes spill loads"))
      warnings +=
          ("ptxas warning : " + function + " spills: " + line.trim() + "\n")
              .str();
    else if (line.contains("(C75") || line.contains("warning "))
      warnings += (line + "\n").str();
  }
  return warnings;
}

static std::string readFile(const Twine &path) {
  auto buffer = MemoryBuffer::getFile(path);
  return buffer ? (*buffer)->getBuffer().str() : "";
}

Result<Cubin> tilegemm::assemble(StringRef ptx, const std::string &ptxas) {
  SmallString<128> folder;
  if (std::error_code error =
          sys::fs::createUniqueDirectory("tilegemm", folder))
    return Status::failure(
        "cannot make a folder for ptxas: " + error.message() +
        "; set TMPDIR to one that can be written");
  llvm::scope_exit removal([&] { (void)sys::fs::remove_directories(folder); });
  std::string input = (folder + "/kernels.ptx").str(),
              output = (folder + "/kernels.cubin").str(),
              log = (folder + "/log").str();
  if (Error error = writeToOutput(input, [&](raw_ostream &os) {
        os << ptx;
        return Error::success();
      }))
    return Status::failure(toString(std::move(error)));

  StringRef arch = findDirective(ptx, ".target").first.split(',').first.trim();
  std::string problem;
  int exitCode = sys::ExecuteAndWait(
      ptxas, {ptxas, "-v", "-arch", arch, input, "-o", output},
      /*Env=*/std::nullopt, {StringRef(), StringRef(log), StringRef(log)},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &problem);
  Cubin cubin = {readFile(output), readFile(log)};
  if (exitCode != 0 || cubin.bytes.empty())
    return Status::failure(ptxas + " failed: " + problem + "\n" +
                           StringRef(cubin.log).rtrim().str());
  cubin.warnings = findWarnings(cubin.log);
  return cubin;
}
