//===- Disassemble.cpp - Checks a cubin and runs nvdisasm -----------------===//

#include "Strings.h"
#include "tilegemm/Sass/Program.h"
#include "tilegemm/Toolkit/Subprocess.h"
#include "tilegemm/Toolkit/Toolkit.h"

#include <cstring>
#include <elf.h>

using namespace tilegemm;
using namespace tilegemm::sass;

/// nvdisasm has one message for all of these faults.
static Status checkCubin(std::string_view bytes) {
  if (!startsWith(bytes, ELFMAG))
    return Status::failure(
        contains(bytes.substr(0, 4096), ".version")
            ? "not a cubin but PTX; assemble it with ptxas first"
            : "not a cubin: it does not start with an ELF header");
  Status truncated =
      Status::failure(format("the cubin is truncated or damaged: its headers "
                             "describe more than its %zu bytes",
                             bytes.size()));
  auto fits = [&](uint64_t offset, uint64_t size) {
    return offset <= bytes.size() && size <= bytes.size() - offset;
  };

  Elf64_Ehdr header;
  if (!fits(0, sizeof(header)))
    return truncated;
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.e_machine != EM_CUDA || header.e_ident[EI_CLASS] != ELFCLASS64)
    return Status::failure("not a cubin: an ELF file for another machine; "
                           "`cuobjdump -xelf all` extracts embedded cubins");
  if (!fits(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)) ||
      !fits(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))
    return truncated;
  for (size_t i = 0; i < header.e_shnum; ++i) {
    Elf64_Shdr section;
    std::memcpy(&section, &bytes[header.e_shoff + i * sizeof(section)],
                sizeof(section));
    if (section.sh_type == SHT_PROGBITS &&
        !fits(section.sh_offset, section.sh_size))
      return truncated;
  }

  // Version 8 of the ABI moved the architecture up by one byte.
  int sm = header.e_flags >> (header.e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 0xff;
  if (sm < 75 || sm > 90)
    return Status::failure(format("the cubin is for sm_%d, but control bits "
                                  "are known only for sm_75 to sm_90a",
                                  sm));
  return Status::success();
}

static Result<std::string> runNvdisasm(const std::string &program,
                                       std::string_view cubin) {
  Result<ProgramRun> run =
      runProgram({program, "-hex", "--print-line-info", kInputPath}, cubin);
  if (run.failed())
    return run.status();
  if (run->signal)
    return Status::failure(format("%s died on this cubin: %s", program.c_str(),
                                  strsignal(run->signal)));
  if (run->exitCode != 0)
    return Status::failure(
        program + " cannot read this cubin: " + std::string(trim(run->errors)));
  return std::move(run->output);
}

Result<Program> sass::disassemble(std::string_view cubin,
                                  std::string_view toolkit) {
  if (Status status = checkCubin(cubin); status.failed())
    return status;
  Result<std::string> program = findNvdisasm(toolkit);
  if (program.failed())
    return program.status();
  Result<std::string> listing = runNvdisasm(*program, cubin);
  if (listing.failed())
    return listing.status();
  return parseListing(*listing);
}
