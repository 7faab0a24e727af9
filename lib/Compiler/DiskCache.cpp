//===- DiskCache.cpp - What outlives the process --------------------------===//

#include "DiskCache.h"

#include "tilegemm/Toolkit/Toolkit.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <atomic>
#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;
using namespace tilegemm;

constexpr uint32_t kDefaultMebibytes = 512;
/// In hexadecimal digits. An entry's name is one, and its text starts with one.
constexpr size_t kDigestLength = 2 * LLVM_BLAKE3_OUT_LEN;

//===--- Keys -------------------------------------------------------------===//

static std::string digest(ArrayRef<StringRef> parts) {
  BLAKE3 hasher;
  for (StringRef part : parts) {
    hasher.update(std::to_string(part.size()) + ":");
    hasher.update(part);
  }
  return toHex(hasher.final(), /*LowerCase=*/true);
}

/// The notes of the loaded binary that holds this function. One is the linker's
/// hash of it all, which stays true even if the file has since been replaced.
static std::string readOwnNotes() {
  auto visit = [](dl_phdr_info *binary, size_t, void *result) -> int {
    auto self = reinterpret_cast<uintptr_t>(&readOwnNotes);
    std::string &notes = *static_cast<std::string *>(result);
    ArrayRef segments(binary->dlpi_phdr, binary->dlpi_phnum);
    if (none_of(segments, [&](const auto &segment) {
          return self - binary->dlpi_addr - segment.p_vaddr < segment.p_memsz &&
                 segment.p_type == PT_LOAD;
        }))
      return 0;
    for (const auto &segment : segments)
      if (segment.p_type == PT_NOTE)
        notes.append(
            reinterpret_cast<const char *>(binary->dlpi_addr + segment.p_vaddr),
            segment.p_memsz);
    return 1;
  };
  std::string notes;
  dl_iterate_phdr(visit, &notes);
  return notes;
}

static StringRef getBuildIdentity() {
  static const std::string notes = readOwnNotes();
  return notes;
}

std::string tilegemm::makeCacheKey(ArrayRef<StringRef> parts) {
  return digest({getBuildIdentity(), digest(parts)});
}

std::string tilegemm::identifyFile(StringRef path) {
  SmallString<128> real;
  sys::fs::file_status status;
  if (sys::fs::real_path(path, real) || sys::fs::status(real, status))
    return "";
  return formatv("{0} {1} {2}", status.getSize(),
                 status.getLastModificationTime().time_since_epoch().count(),
                 real);
}

//===--- The folder -------------------------------------------------------===//

static std::string getCacheRoot() {
  if (std::string named = getVariable("TILEGEMM_CACHE_DIR"); !named.empty())
    return named;
  for (auto [name, below] : {std::pair("XDG_CACHE_HOME", "/tilegemm"),
                             std::pair("HOME", "/.cache/tilegemm")})
    if (std::string folder = getVariable(name); sys::path::is_absolute(folder))
      return folder + below;
  return "";
}

Result<DiskCache> DiskCache::configure() {
  uint32_t mebibytes = kDefaultMebibytes;
  std::string size = getVariable("TILEGEMM_CACHE_MIB");
  if (!size.empty() && !to_integer(size, mebibytes, 10))
    return Status::failure("TILEGEMM_CACHE_MIB must be a whole number of "
                           "mebibytes, or 0 for no cache, not '" +
                           size + "'");
  DiskCache cache;
  std::string root = getCacheRoot();
  if (root.empty() || getBuildIdentity().empty())
    return cache;
  // So the root may be shared, and may hold files that are not ours to evict.
  cache.folder = root + "/user-" + std::to_string(geteuid());
  cache.maxBytes = uint64_t(mebibytes) << 20;
  return cache;
}

static bool isPrivate(const struct stat &status) {
  return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

namespace {
/// Open, so that the folder that was checked is the folder that is used.
using Folder = std::unique_ptr<DIR, int (*)(DIR *)>;
} // namespace

static Folder openIfPrivate(const std::string &path) {
  Folder folder(opendir(path.c_str()), closedir);
  struct stat status;
  if (!folder ||
      (fstat(dirfd(folder.get()), &status) == 0 && isPrivate(status)))
    return folder;
  static std::atomic_flag hasWarned = ATOMIC_FLAG_INIT;
  if (!hasWarned.test_and_set())
    std::fprintf(
        stderr,
        "tilegemm: warning: not using the kernel cache '%s', which "
        "others own or can write; remove it, or set TILEGEMM_CACHE_DIR\n",
        path.c_str());
  folder.reset();
  return folder;
}

/// What a writer that was killed left behind grows old, and goes too.
static void evict(DIR *folder, uint64_t maxBytes) {
  struct File {
    std::pair<int64_t, int64_t> lastUse;
    uint64_t bytes;
    std::string name;
  };
  std::vector<File> files;
  uint64_t total = 0;
  while (const dirent *item = readdir(folder)) {
    StringRef name = item->d_name;
    struct stat status;
    if (name.take_while(isHexDigit).size() != kDigestLength ||
        fstatat(dirfd(folder), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                     uint64_t(status.st_size),
                     name.str()});
    total += status.st_size;
  }
  sort(files,
       [](const File &a, const File &b) { return a.lastUse < b.lastUse; });
  for (auto file = files.begin(); total > maxBytes; total -= file++->bytes)
    unlinkat(dirfd(folder), file->name.c_str(), 0);
}

//===--- Entries ----------------------------------------------------------===//

std::optional<std::string> DiskCache::load(const std::string &key) const {
  Folder opened = isOn() ? openIfPrivate(folder) : Folder(nullptr, closedir);
  int file = opened ? openat(dirfd(opened.get()), key.c_str(),
                             O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
                    : -1;
  if (file < 0)
    return std::nullopt;
  llvm::scope_exit closing([&] { close(file); });
  struct stat status;
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
      !isPrivate(status) || uint64_t(status.st_size) > maxBytes)
    return std::nullopt;

  SmallString<0> text;
  if (errorToBool(sys::fs::readNativeFileToEOF(file, text, status.st_size + 1)))
    return std::nullopt;
  StringRef value = text.substr(kDigestLength);
  if (!text.starts_with(digest({key, value})))
    return std::nullopt;
  futimens(file, /*now*/ nullptr);
  return value.str();
}

static bool writeAndClose(int file, StringRef header, StringRef value) {
  raw_fd_ostream os(file, /*shouldClose=*/true);
  os << header << value;
  os.close();
  bool isWhole = !os.has_error();
  os.clear_error();
  return isWhole;
}

void DiskCache::store(const std::string &key, StringRef value) const {
  // One entry should not push out all others.
  if (!isOn() || value.size() > maxBytes / 2 ||
      sys::fs::create_directories(folder, /*IgnoreExisting=*/true,
                                  sys::fs::owner_all))
    return;
  Folder opened = openIfPrivate(folder);
  if (!opened)
    return;
  int at = dirfd(opened.get());
  // Containers and machines that share a folder may share process numbers too.
  uint8_t random[8];
  if (getentropy(random, sizeof(random)) != 0)
    return;
  std::string temporary = key + "." + toHex(random);
  int file = openat(at, temporary.c_str(),
                    O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (file < 0)
    return;
  if (!writeAndClose(file, digest({key, value}), value) ||
      renameat(at, temporary.c_str(), at, key.c_str()) != 0)
    unlinkat(at, temporary.c_str(), 0);
  evict(opened.get(), maxBytes);
}
