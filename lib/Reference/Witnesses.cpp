//===- Witnesses.cpp - Follow a call's kernels through the trace ----------===//

#include "Witnesses.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

/// So many elements are tried before a buffer is read as a whole.
static constexpr int64_t kNumProbes = 64;
/// Kernels run nearly in the source's order, so a doubt looks only this many
/// writes before and after the last witness.
static constexpr size_t kDoubtReach = 32;
/// More doubts than this about one array are about the same few buffers.
static constexpr size_t kMaxDoubts = 8;
/// Unrelated arrays of mean 0 are the root of 2 apart. A buffer within half of
/// that is meant to be the array.
static constexpr double kRelated = 0.7;
/// A later op's tolerance could hide a difference this small. It is too small
/// for what kernels keep beside their results: parts of sums, and rounded
/// copies.
static constexpr double kSubtle = 0x1p-14;

/// Compares one array with buffers.
class Witnesses::Search {
public:
  Search(const Trace &trace, const Array &array, const ElementType &type)
      : array(array), type(type), trace(trace),
        count(countElements(array.sizes)), bytes(count * type.getBytes()) {
    int64_t step = std::max<int64_t>(count / kNumProbes, 1);
    for (int64_t position = 0; position < count;) {
      Interval value = getAllowed(array, load(array, position));
      if (!value.isUnknown())
        probes.emplace_back(position, value);
      // An odd step does not stay in one column.
      position += value.isUnknown() ? 1 : step | 1;
    }
  }

  /// An element of `of`, by its position in row-major order.
  static Interval load(const Array &of, int64_t position) {
    int64_t at = 0;
    for (size_t dim = of.getRank(); dim-- > 0; position /= of.sizes[dim])
      at += position % of.sizes[dim] * of.strides[dim];
    return of.load(at);
  }

  SmallVector<Buffer, 1> getBuffers(size_t write) const {
    SmallVector<Buffer, 1> buffers;
    if (!probes.empty())
      for (Trace::Address start :
           trace.getStarts(trace.getWrites()[write], bytes))
        buffers.push_back({write, start});
    return buffers;
  }

  Word read(Buffer buffer, int64_t position) const {
    char element[sizeof(Word)];
    trace.read(trace.getWrites()[buffer.write],
               buffer.start + position * type.getBytes(), type.getBytes(),
               element);
    return loadWord(type, element);
  }

  /// The result is valid until the next call.
  Array read(Buffer buffer) const {
    memory.resize(bytes);
    trace.read(trace.getWrites()[buffer.write], buffer.start, bytes,
               memory.data());
    return Array::borrow(type, memory.data(), array.sizes,
                         getRowMajorStrides(array.sizes));
  }

  std::optional<Buffer> findWitness(size_t write) const {
    for (Buffer buffer : getBuffers(write))
      if (llvm::all_of(probes,
                       [&](auto probe) {
                         return probe.second.contains(
                             type, read(buffer, probe.first));
                       }) &&
          Mismatches(array, read(buffer)).numWrong == 0)
        return buffer;
    return std::nullopt;
  }

  /// Infinite if the probes cannot tell.
  double getDistance(Buffer buffer) const {
    double squares = 0, differences = 0;
    for (auto [position, value] : probes) {
      double low = toNumber(type, value.low);
      Word found = read(buffer, position);
      if (std::isfinite(low))
        squares += low * low;
      if (!value.contains(type, found))
        differences += std::pow(toNumber(type, found) - low, 2);
    }
    double distance = std::sqrt(differences / squares);
    return std::isnan(distance) ? INFINITY : distance;
  }

  const Array &array;
  const ElementType &type;
  const Trace &trace;
  int64_t count, bytes;

private:
  SmallVector<std::pair<int64_t, Interval>> probes;
  mutable std::string memory;
};

Witnesses::Witnesses(const Trace *trace)
    : trace(trace), isClaimed(trace ? trace->getWrites().size() : 0) {}

void Witnesses::inherit(History &history, const Array &input) {
  const History &earlier = input.storage->history;
  for (size_t doubt : earlier.doubts)
    if (history.doubts.size() < kMaxDoubts &&
        !llvm::is_contained(history.doubts, doubt))
      history.doubts.push_back(doubt);
  if (earlier.adoption &&
      (!history.adoption ||
       history.adoption->buffer.write < earlier.adoption->buffer.write))
    history.adoption = earlier.adoption;
  // A fast function is followed by just one rounding.
  history.mayBeApproximate |= earlier.mayBeApproximate && input.type.bits > 16;
}

bool Witnesses::enterSum(const Array &input) {
  const History &history = input.storage->history;
  ++depth;
  llvm::append_range(lastingDoubts, history.doubts);
  if (input.isExact())
    return true;
  if (!firstInexact)
    firstInexact = history.maker;
  return false;
}

void Witnesses::leaveInexactSum(Operation *op, const Array &result) {
  if (!firstVague && Sharpness(result).isVague())
    firstVague = op;
}

void Witnesses::narrow(const Array &array, const ElementType &type) {
  History &history = array.storage->history;
  if (!trace) {
    // Any array might then be one that a kernel stores.
    if (history.mayBeApproximate && type.bits <= 16) {
      Array whole = array.getWhole();
      for (int64_t at = 0; at < whole.sizes[0]; ++at)
        whole.store(at, getAllowed(whole, whole.load(at)));
      history.mayBeApproximate = false;
    }
    return;
  }

  // The array's own kernel wrote the first buffer that nothing else explains,
  // unless the compiler saw that an earlier one had the same values.
  Search search(*trace, array, type);
  std::optional<Buffer> fresh, reused;
  for (size_t write = 0; !fresh && write < isClaimed.size(); ++write)
    if (!isClaimed[write])
      fresh = search.findWitness(write);
  for (size_t write = isClaimed.size(); !reused && write-- > 0;)
    if (isClaimed[write])
      reused = search.findWitness(write);
  if (!fresh && !reused) {
    raiseDoubt(search);
    return allowLateAdoption(search);
  }

  SmallVector<Buffer> buffers;
  if (fresh) {
    buffers.push_back(*fresh);
    isClaimed[lastClaimed = fresh->write] = true;
    if (trace->isInWorkspace(trace->getWrites()[fresh->write]))
      intermediates += Sharpness(array).counts;
  }
  if (reused)
    buffers.push_back(*reused);
  history.doubts.clear();
  if (!array.isExact() || history.mayBeApproximate)
    adopt(search, buffers);
}

/// Of two witnesses either may be the true one, so the array spans both.
void Witnesses::adopt(const Search &search, ArrayRef<Buffer> buffers) {
  const Array &array = search.array;
  std::optional<Array> before = array.cloneStorage();
  if (!before)
    return;
  History &history = array.storage->history;
  before->storage->history.mayBeApproximate = history.mayBeApproximate;
  for (auto [number, buffer] : llvm::enumerate(buffers)) {
    Array found = search.read(buffer);
    forEachIndex(array.sizes, [&, isFirst = number == 0](Index index) {
      Word value = found.load(index).low;
      array.store(index, isFirst
                             ? Interval::point(value)
                             : array.load(index).include(array.type, value));
    });
  }
  array.storage->unnarrowed = before->storage;
  history.mayBeApproximate = false;
  history.adoption = std::make_shared<Adoption>(
      Adoption{buffers.front(), *before, search.type});
}

void Witnesses::raiseDoubt(const Search &search) {
  std::optional<Buffer> nearest;
  double least = INFINITY;
  size_t end = std::min(lastClaimed + kDoubtReach, isClaimed.size());
  for (size_t write = lastClaimed - std::min(lastClaimed, kDoubtReach);
       write < end; ++write) {
    const Trace::Write &changed = trace->getWrites()[write];
    if (isClaimed[write] ||
        int64_t(changed.end - changed.begin) < search.bytes / 2)
      continue;
    for (Buffer buffer : search.getBuffers(write)) {
      double distance = search.getDistance(buffer);
      // Of unrelated buffers, the next that a kernel wrote is the likeliest.
      if (distance < std::min(least, kRelated) ||
          (!nearest && write >= lastClaimed && trace->isInWorkspace(changed)))
        std::tie(nearest, least) = std::pair(buffer, distance);
    }
  }
  if (!nearest)
    return;

  History &history = search.array.storage->history;
  llvm::erase_if(history.doubts,
                 [&](size_t doubt) { return isClaimed[doubts[doubt].write]; });
  history.doubts.insert(history.doubts.begin(), doubts.size());
  if (least < kSubtle && search.array.isExact())
    lastingDoubts.push_back(doubts.size());
  doubts.push_back(
      {nearest->write, history.maker, depth, least,
       Mismatches(search.array, search.read(*nearest)).describe()});
}

/// If the array is so close to an adopted buffer that this might have been its
/// witness, and not the earlier array's, it must allow for that.
void Witnesses::allowLateAdoption(const Search &search) {
  const Array &array = search.array;
  const Adoption *adoption = array.storage->history.adoption.get();
  if (!adoption || !array.storage->owned || !array.isPacked() ||
      adoption->type.name != array.type.name ||
      search.type.name != array.type.name ||
      countElements(adoption->before.sizes) != search.count)
    return;
  Array found = search.read(adoption->buffer);
  for (int64_t position = 0; position < search.count; ++position) {
    Interval earlier = Search::load(adoption->before, position);
    Interval now = array.load(position);
    Word value = found.load(position).low;
    if (earlier.isUnknown() || now.isUnknown() ||
        now.contains(array.type, value))
      continue;
    auto get = [&](Word word) { return toNumber(array.type, word); };
    double slack = get(earlier.high) - get(earlier.low);
    if (!(get(now.low) - slack <= get(value) &&
          get(value) <= get(now.high) + slack))
      return;
  }
  for (int64_t position = 0; position < search.count; ++position)
    array.store(position, array.load(position).include(
                              array.type, found.load(position).low));
}

Array Witnesses::getUnnarrowed(Array output) {
  if (std::shared_ptr<Storage> wide = output.storage->unnarrowed)
    output.storage = wide;
  return output;
}

Array Witnesses::getWidest(const Array &output) const {
  const Adoption *adoption = output.storage->history.adoption.get();
  if (!adoption || output.storage->unnarrowed ||
      trace->isInWorkspace(trace->getWrites()[adoption->buffer.write]) ||
      countElements(adoption->before.sizes) != countElements(output.sizes))
    return getUnnarrowed(output);
  return adoption->before;
}

LogicalResult Witnesses::verifyBuffers() const {
  auto getOrder = [](const Doubt &doubt) {
    return std::pair(doubt.depth, std::min(doubt.distance, kRelated));
  };
  // Without a resemblance, a buffer is blamed only if something went wrong.
  const Doubt *first = nullptr;
  for (size_t index : lastingDoubts) {
    const Doubt &doubt = doubts[index];
    if (!isClaimed[doubt.write] && (doubt.distance < kRelated || firstVague) &&
        (!first || getOrder(doubt) < getOrder(*first)))
      first = &doubt;
  }
  if (first)
    return emitError(first->op->getLoc())
           << "the value of this " << first->op->getName() << ", from launch "
           << trace->getWrites()[first->write].launch << " of "
           << trace->getNumLaunches() << "," << first->description;
  return success();
}

LogicalResult Witnesses::verifySums() const {
  if (!firstVague)
    return success();
  InFlightDiagnostic error =
      emitError(firstVague->getLoc(),
                "cannot check this sum: the ranges of its right values are "
                "wider than the values");
  if (firstInexact)
    error.attachNote(firstInexact->getLoc())
        << "they widen from here on, as "
        << (trace ? "no kernel wrote a right value for this op to memory"
                  : "it is not known what the kernels wrote to memory");
  return error;
}
