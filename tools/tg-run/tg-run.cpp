//===- tg-run.cpp - Compile a function, run it and check it ---------------===//
//
// It uses only the library's C interface, so it runs where there is no MLIR.
//
//===----------------------------------------------------------------------===//

#include "Files.h"
#include "Operands.h"

#include <cstdio>
#include <filesystem>

using namespace tilegemm;
using namespace tilegemm::run;
using namespace tilegemm::tools;

/// The library reads its source several times, which a pipe does not allow. So
/// this reads a pipe into `text`, and points `options` there.
static Status keepIfPipe(TgCompileOptions &options, std::string &text) {
  std::error_code ignored;
  std::string path = options.sourcePath;
  if (path != "-" && std::filesystem::is_regular_file(path, ignored))
    return Status::success();
  Result<std::string> bytes = readFile(path, size_t(Buffer::getMaxBytes()));
  if (bytes.failed())
    return bytes.status();
  text = std::move(*bytes);
  options.source = text.data();
  options.sourceBytes = text.size();
  options.sourcePath = nullptr;
  return Status::success();
}

static Status runFile(const Options &options) {
  std::string sourceText, referenceText;
  TgCompileOptions source = options.describe();
  if (Status status = keepIfPipe(source, sourceText); status.failed())
    return status;
  TgCompileOptions reference = {sizeof(reference), source.source,
                                source.sourceBytes, source.sourceName};
  reference.sourcePath = source.sourcePath;
  if (!options.reference.empty()) {
    protectInput(options.reference);
    reference.sourceName = getSourceName(options.reference);
    reference.sourcePath = options.reference.c_str();
    if (Status status = keepIfPipe(reference, referenceText); status.failed())
      return status;
  }
  Result<Executable> executable =
      Executable::create(options, source, reference);
  if (executable.failed())
    return executable.status();
  Result<std::vector<Buffer>> operands = createOperands(options, *executable);
  if (operands.failed())
    return operands.status();

  std::string shapes;
  for (int i = 0; i < executable->getSignature().numArguments; ++i)
    shapes += (i == 0 ? "" : ", ") + toString((*operands)[i].getSizes());
  std::fprintf(stderr, "tg-run: running @%s(%s) on %s\n",
               executable->getSignature().name, shapes.c_str(),
               executable->describeDevice().c_str());
  std::vector<Buffer> before;
  if (options.check)
    before = *operands;
  Trace trace;
  if (Status status =
          executable->call(*operands, options.check ? &trace : nullptr);
      status.failed())
    return explainSizes(options, executable->getSignature(), status);
  // A wrong result is worth a look, so write it before the check.
  if (Status status = writeOutputs(options, *operands); status.failed())
    return status;

  std::string report = options.stats ? executable->getStatistics() : "";
  if (options.check) {
    Result<std::string> summary = executable->check(before, *operands, trace);
    if (summary.failed())
      return summary.status();
    report += "check: passed; " + *summary + "\n";
  }
  // An output may update an input, but the report must not replace one.
  for (const std::string &input : options.inputs)
    protectInput(input);
  return writeFile(options.report, report);
}

static Status runCommand(const std::vector<std::string_view> &arguments) {
  Result<Options> options = Options::read(arguments);
  if (options.failed())
    return options.status();
  if (options->help)
    return writeFile("-", Options::getHelp());
  if (options->version)
    return printVersion("tg-run");
  return runFile(*options);
}

int main(int argc, char **argv) {
  return runTool("tg-run", argc, argv, runCommand);
}
