//===- Source.cpp - A user's MLIR, as bytes -------------------------------===//

#include "tilegemm/Compiler/Source.h"

#include "Scanner.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"

#include <cstring>

using namespace llvm;
using namespace tilegemm;

/// Bytecode's resources must be as aligned in memory as in the file.
constexpr size_t kPageBytes = 4096;
constexpr size_t kBlobAlignment = 16;
/// A blob's string starts with its alignment, in four bytes.
constexpr StringLiteral kBlobStart = "\"0x", kAlignmentOfOne = "01000000";

namespace {
/// What the code has in place of a blob that was moved.
struct BlobPlace {
  /// Arbitrary bits. They tell a place from a blob of its size that stayed, as
  /// those do whose section does not end the text.
  static constexpr uint64_t kMark = 0x9d3c5be17a46f028;

  uint64_t offset, size, mark = kMark;
};
} // namespace

static bool startsAsBytecode(StringRef bytes) {
  return bytes.starts_with("ML\xefR");
}

/// Where `{-# ... #-}` starts, or the end of the text. It looks only at the end
/// of a text without resources.
static size_t findResources(StringRef text) {
  if (!text.rtrim().ends_with("#-}"))
    return text.size();
  for (size_t end = text.size();
       const void *brace = memrchr(text.data(), '{', end);) {
    end = static_cast<const char *>(brace) - text.data();
    if (text.substr(end).starts_with("{-#"))
      return end;
  }
  return text.size();
}

static bool decodeHex(StringRef hex, char *bytes) {
  unsigned invalid = hex.size() % 2 * 16;
  for (size_t i = 0; i + 1 < hex.size(); i += 2) {
    unsigned high = hexDigitValue(hex[i]), low = hexDigitValue(hex[i + 1]);
    invalid |= high | low;
    bytes[i / 2] = char(high << 4 | low);
  }
  return invalid < 16;
}

/// A string that is no blob stays, for the parser to refuse. So does a blob
/// that is shorter than a place.
std::string Source::moveBlobs(StringRef resources) {
  std::string rest;
  while (true) {
    size_t start = std::min(resources.find(kBlobStart), resources.size());
    StringRef before = resources.take_front(start);
    resources = resources.substr(start + kBlobStart.size());
    rest += before;
    if (resources.empty())
      return rest;
    rest += kBlobStart;

    StringRef hex = resources.take_front(resources.find('"'));
    BlobPlace place = {alignTo(numWeightBytes, kBlobAlignment),
                       hex.substr(kAlignmentOfOne.size()).size() / 2};
    if (!before.rtrim().ends_with(":") || place.size < sizeof(place) ||
        !decodeHex(hex.substr(kAlignmentOfOne.size()),
                   weights->getBufferStart() + place.offset))
      continue;
    std::memset(weights->getBufferStart() + numWeightBytes, 0,
                place.offset - numWeightBytes);
    numWeightBytes = place.offset + place.size;
    resources = resources.drop_front(hex.size());
    rest += kAlignmentOfOne;
    rest += toHex(StringRef(reinterpret_cast<char *>(&place), sizeof(place)));
  }
}

std::optional<ArrayRef<char>> Source::findBlob(ArrayRef<char> bytes) const {
  BlobPlace place;
  if (isBytecode() || bytes.size() != sizeof(place))
    return std::nullopt;
  std::memcpy(&place, bytes.data(), sizeof(place));
  if (place.mark != BlobPlace::kMark)
    return std::nullopt;
  StringRef blob = getWeights().substr(place.offset, place.size);
  return ArrayRef(blob.data(), blob.size());
}

/// Tutorials and tests keep a transform schedule beside their functions. Its
/// ops could be of any extension, so no parser is asked to read them.
static void blankSchedules(MutableArrayRef<char> text) {
  char *start = nullptr;
  int depth = 0;
  StringRef previous;
  bool inBody = false;
  for (Scanner scanner(StringRef(text.data(), text.size()));
       !scanner.getToken().empty(); scanner.advance()) {
    StringRef token = scanner.getToken(), name = scanner.getOpName();
    char *here = text.data() + (token.data() - text.data());
    auto blankUpTo = [&](char *end) {
      std::replace_if(
          std::exchange(start, nullptr), end, [](char c) { return c != '\n'; },
          ' ');
    };
    // A declaration has no body.
    if (start && depth == 0 && (!name.empty() || token == "}"))
      blankUpTo(here);
    if (!start) {
      if (token == "transform.named_sequence" ||
          token == "transform.sequence" ||
          token == "transform.with_pdl_patterns")
        start = here;
    } else if (scanner.isOneOf("({") && depth++ == 0) {
      inBody = token == "{" && previous != "attributes";
    } else if (scanner.isOneOf(")}") && --depth == 0 && inBody) {
      blankUpTo(here + 1);
    }
    previous = token;
  }
}

Source::Source(StringRef bytes, bool isForCompiler) {
  std::string decoded;
  ArrayRef<char> raw(bytes.data(), bytes.size());
  if (hasUTF16ByteOrderMark(raw) && convertUTF16ToUTF8String(raw, decoded))
    bytes = decoded;
  bytes.consume_front("\xEF\xBB\xBF");
  bool isText = !startsAsBytecode(bytes);
  size_t end = isText ? findResources(bytes) : bytes.size();
  if (isText && end > kMaxSourceBytes) {
    problem = "the source has " + std::to_string(end) +
              " bytes, but the limit is " + std::to_string(kMaxSourceBytes) +
              "; make large weights resources, which do not count, or pass "
              "them as arguments";
    return;
  }

  auto allocate = [&](size_t size) {
    auto buffer = WritableMemoryBuffer::getNewUninitMemBuffer(
        size, "", Align(kPageBytes));
    if (!buffer)
      problem = "out of memory for the source";
    return buffer;
  };
  StringRef resources = bytes.substr(end);
  std::string shortened;
  // Hex takes twice the room, which is more than alignment can add.
  if (isForCompiler && !resources.empty() &&
      (weights = allocate(resources.size())))
    resources = shortened = moveBlobs(resources);
  if (!problem.empty() || !(code = allocate(end + resources.size())))
    return;
  llvm::copy(resources,
             llvm::copy(bytes.take_front(end), code->getBufferStart()));
  if (!isText) {
    weights = code;
    numWeightBytes = end;
  } else if (isForCompiler && getCode().contains("transform.")) {
    blankSchedules(code->getBuffer().take_front(end));
  }
}

Result<Source> Source::read(const std::string &path, bool isForCompiler) {
  auto fail = [&](const std::string &why) {
    return Status::failure("cannot read '" + path + "': " + why);
  };
  if (sys::fs::is_regular_file(path)) {
    auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
    if (!file)
      return fail(file.getError().message());
    return Source((*file)->getBuffer(), isForCompiler);
  }

  Expected<sys::fs::file_t> pipe = path == "-"
                                       ? sys::fs::getStdinHandle()
                                       : sys::fs::openNativeFileForRead(path);
  if (!pipe)
    return fail(toString(pipe.takeError()));
  scope_exit closing([&] {
    if (path != "-")
      sys::fs::closeFile(*pipe);
  });
  // A pipe may never end, so it is left once its code is past the limit.
  constexpr size_t kChunkBytes = 1 << 20;
  SmallString<0> bytes;
  for (bool isBounded = true; !isBounded || bytes.size() <= kMaxSourceBytes;) {
    size_t size = bytes.size();
    bytes.resize_for_overwrite(size + kChunkBytes);
    Expected<size_t> count = sys::fs::readNativeFile(
        *pipe, MutableArrayRef(bytes.data() + size, kChunkBytes));
    if (!count)
      return fail(toString(count.takeError()));
    bytes.truncate(size + *count);
    if (*count == 0)
      break;
    isBounded = isBounded && !startsAsBytecode(bytes) &&
                !bytes.substr(size < 2 ? 0 : size - 2).contains("{-#");
  }
  return Source(bytes.str(), isForCompiler);
}
