//===- Tuning.cpp - Configs that were measured to be fastest --------------===//

#include "tilegemm/Select/Tuning.h"

#include "tilegemm/Select/Selection.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <memory>
#include <sstream>

using namespace tilegemm;

constexpr std::string_view kHeading = "tilegemm tuning ";
constexpr std::string_view kVersion = "1";
/// Those that a key may end with, in their order.
constexpr std::array<std::string_view, 11> kLastWords = {
    "group=", "packed=",   "scaled=",   "sparse", "ragged=m", "ragged=k",
    "picked", "windows=a", "windows=b", "pairs=", "reduced"};

static bool takesNumber(std::string_view word) { return word.back() == '='; }

std::string tilegemm::getTuningKey(const Config &request,
                                   const Problem &problem) {
  bool isOnTensorCores =
      problem.type->isF32() && request.precision != Precision::Full;
  std::string key =
      std::string(request.getGpu().name) + " " +
      (isOnTensorCores ? getName(*request.precision) : problem.type->name);
  char separator = ' ';
  for (int64_t size : {problem.batch, problem.m, problem.n, problem.k}) {
    key += separator + (size == kUnknownSize ? "?" : std::to_string(size));
    separator = 'x';
  }

  auto add = [&](const std::string &name, const Operand &operand) {
    key += " " + name + (operand.contiguousDim == kCol ? "=row/" : "=col/") +
           std::to_string(operand.alignment);
  };
  auto addFactor = [&](const std::string &name, const Operand &factor) {
    add(name + (factor.prologueSteps ? std::to_string(8 * factor.elementBytes)
                                     : ""),
        factor);
  };
  addFactor("a", problem.a);
  for (const Operand &b : problem.b)
    addFactor("b", b);
  for (const Operand &input : problem.inputs)
    add("in" + std::to_string(8 * input.elementBytes), input);
  for (const Operand &result : problem.results)
    add("out" + std::to_string(8 * result.elementBytes), result);
  int perWord = std::max(problem.a.group, problem.b.front().group);
  bool isPacked = perWord > 1 && !problem.isSparse();
  std::array<int, kLastWords.size()> numbers = {
      problem.groupSize > 1 ? problem.groupSize : 0,
      isPacked ? 32 / perWord : 0,
      problem.scaleDepth,
      problem.isSparse(),
      problem.ragged == Ragged::M,
      problem.ragged == Ragged::K,
      problem.picksRows,
      problem.a.isUnfolded,
      problem.b.front().isUnfolded,
      problem.pairDistance,
      problem.reduces};
  for (size_t i = 0; i < numbers.size(); ++i)
    if (numbers[i])
      key += " " + std::string(kLastWords[i]) +
             (takesNumber(kLastWords[i]) ? std::to_string(numbers[i]) : "");
  return key;
}

/// With one space between words, and none around them.
static std::string joinWords(const std::string &text) {
  std::istringstream words(text);
  std::string joined, word;
  while (words >> word)
    joined += (joined.empty() ? "" : " ") + word;
  return joined;
}

static Status checkHeading(const std::string &line) {
  std::string expected = std::string(kHeading) + std::string(kVersion);
  if (line == expected)
    return Status::success();
  if (line.compare(0, kHeading.size(), kHeading) == 0)
    return Status::failure("this tilegemm reads version " +
                           std::string(kVersion) + " of tuning files, not " +
                           line.substr(kHeading.size()) + "; tune again");
  return Status::failure("a tuning file starts with the line '" + expected +
                         "'");
}

/// Takes a size, as getTuningKey writes it, from the front of `text`.
static bool takeSize(std::string_view &text) {
  std::string_view size = text.substr(0, text.find('x'));
  text.remove_prefix(std::min(size.size() + 1, text.size()));
  int64_t value = -1;
  std::from_chars(size.data(), size.data() + size.size(), value);
  return size == "?" || (value >= 0 && size == std::to_string(value));
}

/// `word` is such as "a=row/16".
static bool isOperand(const std::string &word, const std::string &name,
                      int elementBytes) {
  for (int bytes = elementBytes; bytes <= kMaxVectorBytes; bytes *= 2)
    for (const char *layout : {"=row/", "=col/"})
      if (word == name + layout + std::to_string(bytes))
        return true;
  return false;
}

/// The same with the element's bits, as in "out32=row/16".
static bool isOperandWithBits(const std::string &word, const char *name) {
  for (int bytes : {1, 2, 4, 8})
    if (isOperand(word, name + std::to_string(8 * bytes), bytes))
      return true;
  return false;
}

/// An entry whose key getTuningKey cannot give would never apply. The target
/// has been checked.
static Status checkKey(const std::string &key) {
  std::istringstream words(key);
  std::string word;
  auto next = [&] {
    word.clear();
    words >> word;
  };
  auto expected = [&](const std::string &what) {
    return Status::failure("expected " + what + ", not '" +
                           (word.empty() ? ":" : word) + "'");
  };
  next();
  next();
  if (word == getName(Precision::Tf32) || word == getName(Precision::Bf16x6))
    word = "f32";
  const InputType *type = InputType::find(word);
  if (!type || word != type->name) {
    std::string names;
    for (const InputType &known : InputType::getAll())
      names += known.name + std::string(", ");
    return expected(names + "tf32 or bf16x6");
  }
  next();
  std::string_view sizes = word;
  if (std::count(word.begin(), word.end(), 'x') != 3 || !takeSize(sizes) ||
      !takeSize(sizes) || !takeSize(sizes) || !takeSize(sizes))
    return expected("batch, M, N and K, such as 1x512x4096x1024");

  auto example = [](const std::string &name) {
    return name + "=row/16 or the like, with row or col, and an alignment that "
                  "is a power of two from the element's size to 16";
  };
  auto isFactor = [&](const char *name) {
    return isOperand(word, name, type->getBytes()) ||
           isOperandWithBits(word, name);
  };
  for (const char *name : {"a", "b"})
    if (next(); !isFactor(name))
      return expected(example(name));
  while (isFactor("b"))
    next();
  while (isOperandWithBits(word, "in"))
    next();
  if (!isOperandWithBits(word, "out"))
    return expected(example("out32"));
  while (isOperandWithBits(word, "out"))
    next();
  for (std::string_view last : kLastWords) {
    std::string_view rest = word;
    if (rest.substr(0, last.size()) != last)
      continue;
    rest.remove_prefix(last.size());
    if ((!takesNumber(last) || takeSize(rest)) && rest.empty())
      next();
  }
  if (!word.empty())
    return expected(example("out32") + ", or a last word such as group=128");
  return Status::success();
}

Result<Tuning> Tuning::parse(std::string_view text, const std::string &name) {
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  if (text.substr(0, byteOrderMark.size()) == byteOrderMark)
    text.remove_prefix(byteOrderMark.size());
  std::istringstream lines{std::string(text)};
  std::string line;
  int number = 0;
  auto readLine = [&] {
    ++number;
    bool exists = static_cast<bool>(std::getline(lines, line));
    line = joinWords(line.substr(0, line.find('#')));
    return exists;
  };
  auto fail = [&](const std::string &message) {
    return Status::failure(name + ":" + std::to_string(number) + ": " +
                           message);
  };

  // A comment would hide all that follows it in such a file.
  for (size_t at = text.find('\r'); at != text.npos;) {
    at = text.find_first_not_of("\r \t", at);
    if (at != text.npos && text[at] != '\n') {
      number = 1 + std::count(text.begin(), text.begin() + at, '\n');
      return fail("a line ends in CR alone; use LF or CRLF");
    }
    at = text.find('\r', at);
  }

  readLine();
  if (Status status = checkHeading(line); status.failed())
    return fail(status.message());
  Tuning tuning;
  while (readLine()) {
    if (line.empty())
      continue;
    size_t colon = line.find(':');
    if (colon == std::string::npos)
      return fail("expected a problem, a colon and a config");
    Result<Config> config = Config::parse(line.substr(colon + 1));
    if (config.failed())
      return fail(config.message());
    Result<Arch> arch = parseArch(line.substr(0, line.find_first_of(" :")));
    if (arch.failed())
      return fail(arch.message());
    config->arch.suggest(*arch);
    if (config->arch != *arch)
      return fail("the problem and the config have different targets");
    std::string key = joinWords(line.substr(0, colon));
    if (Status status = checkKey(key); status.failed())
      return fail(status.message());
    tuning.entries[key] = *config;
  }
  return tuning;
}

Result<Tuning> Tuning::read(const std::string &path) {
  if (path.empty())
    return Tuning();
  auto fail = [&](const std::string &cause) {
    return Status::failure("cannot read the tuning file '" + path +
                           "': " + cause);
  };
  std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rb"),
                                              std::fclose);
  if (!file)
    return fail(std::strerror(errno));
  std::string text;
  char chunk[4096];
  while (!std::feof(file.get())) {
    text.append(chunk, std::fread(chunk, 1, sizeof(chunk), file.get()));
    if (std::ferror(file.get()))
      return fail(std::strerror(errno));
    if (text.size() > kMaxTuningBytes)
      return fail("it is over the limit of " +
                  std::to_string(kMaxTuningBytes >> 20) + " MiB");
  }
  return parse(text, path);
}

Config Tuning::refine(const Config &request, const Problem &problem) const {
  auto found = entries.find(getTuningKey(request, problem));
  if (found == entries.end() || isComplete(request))
    return request;
  Config tuned = found->second;
  tuned.numSMs = request.numSMs;
  // Only the request can allow f32 on the tensor cores.
  if (request.precision != Precision::Full)
    tuned.precision.suggest(request.precision);
  else
    tuned.precision = request.precision;
  Config merged = request;
  merged.suggest(tuned);
  return merged == tuned ? tuned : request;
}
