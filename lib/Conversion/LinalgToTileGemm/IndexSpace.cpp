//===- IndexSpace.cpp - The loops of a product ----------------------------===//

#include "tilegemm/Conversion/LinalgToTileGemm/IndexSpace.h"

using namespace mlir;
using namespace mlir::tilegemm;

Index Index::getFixed(const Size &position) {
  Index index;
  index.offset.push_back(position);
  index.isWhole = false;
  return index;
}

Index Index::scale(const Size &factor) const {
  Index scaled = *this;
  for (Term &term : scaled.terms)
    term.step = term.step * factor;
  for (Size &part : scaled.offset)
    part = part * factor;
  return scaled;
}

void Index::add(const Index &other) {
  llvm::append_range(terms, other.terms);
  llvm::append_range(offset, other.offset);
  isWhole &= other.isWhole;
}

Index IndexSpace::addLoop(const Size &size, bool isReduction) {
  Index index;
  if (resolve(size) == 1)
    return index;
  index.terms.push_back({unsigned(loops.size()), 1});
  loops.push_back({size, isReduction, std::nullopt});
  return index;
}

void IndexSpace::requireEqual(const Size &lhs, const Size &rhs, Location loc,
                              const Twine &message) {
  Size left = resolve(lhs), right = resolve(rhs);
  if (left == right)
    return;
  equalities.push_back({left, right, loc, message.str()});

  auto substitute = [&](const Size &from, const Size &to) {
    if (from.isStatic() || from != from.getUnknowns().front() ||
        llvm::is_contained(to.getUnknowns(), from.getUnknowns().front()))
      return false;
    substitutions.emplace_back(from.getUnknowns().front(), to);
    return true;
  };
  if (!substitute(left, right))
    substitute(right, left);
}

Size IndexSpace::resolve(const Size &size) const {
  // What a substitution brings in is replaced only by later ones.
  Size result = size;
  for (const auto &[from, to] : substitutions)
    while (llvm::is_contained(result.getUnknowns(), from))
      result = *result.divide(from) * to;
  return result;
}

Shape IndexSpace::resolve(ArrayRef<Size> sizes) const {
  return llvm::map_to_vector<4>(
      sizes, [&](const Size &size) { return resolve(size); });
}

Index IndexSpace::normalize(const Index &index) const {
  Index result;
  result.isWhole = index.isWhole;
  for (const Size &part : resolve(index.offset))
    if (part != 0)
      result.offset.push_back(part);

  SmallVector<Index::Term> pending(llvm::reverse(index.terms));
  while (!pending.empty()) {
    auto [loop, step] = pending.pop_back_val();
    if (std::optional<unsigned> outer = loops[loop].parts) {
      pending.push_back({*outer + 1, step});
      pending.push_back({*outer, step * loops[*outer + 1].size});
    } else if (resolve(loops[loop].size) != 1) {
      result.terms.push_back({loop, resolve(step)});
    }
  }
  return result;
}

bool IndexSpace::countsThrough(const Index &index, const Size &size) const {
  Index plain = normalize(index);
  Size count = 1;
  for (const auto &[loop, step] : llvm::reverse(plain.terms)) {
    if (step != count)
      return false;
    count = count * resolve(loops[loop].size);
  }
  return plain.offset.empty() && count == size;
}

bool IndexSpace::isSame(const Position &lhs, const Position &rhs) const {
  return llvm::equal(lhs, rhs, [&](const Index &first, const Index &second) {
    Index left = normalize(first), right = normalize(second);
    return left.terms == right.terms && left.offset == right.offset;
  });
}

SmallVector<unsigned> IndexSpace::listLoops(ArrayRef<Index> position) const {
  SmallVector<unsigned> used;
  for (const Index &index : position)
    for (const Index::Term &term : normalize(index).terms)
      used.push_back(term.loop);
  return used;
}

Index IndexSpace::linearize(ArrayRef<Index> position,
                            ArrayRef<Size> shape) const {
  Index index;
  for (auto [part, stride] : llvm::zip_equal(position, getPackedStrides(shape)))
    index.add(part.scale(stride));
  return index;
}

unsigned IndexSpace::split(unsigned loop, const Size &outer,
                           const Size &inner) {
  bool isReduction = loops[loop].isReduction;
  loops[loop].parts = loops.size();
  loops.push_back({outer, isReduction, std::nullopt});
  loops.push_back({inner, isReduction, std::nullopt});
  return *loops[loop].parts;
}

std::optional<Position> IndexSpace::delinearize(const Index &index,
                                                ArrayRef<Size> shape) {
  Shape sizes = resolve(shape);
  Position position(sizes.size());
  auto isLong = [](const Size &size) { return size != 1; };
  size_t first = llvm::find_if(sizes, isLong) - sizes.begin();
  if (first == sizes.size())
    return position;
  if (llvm::count_if(sizes, isLong) == 1) {
    position[first] = index;
    return position;
  }
  if (!index.isWhole)
    return std::nullopt;

  // Deal out the loops from the least significant on.
  SmallVector<unsigned> rest;
  for (const Index::Term &term : normalize(index).terms)
    rest.push_back(term.loop);
  for (size_t dim = sizes.size(); dim-- > first;) {
    Size step = 1, wanted = sizes[dim];
    while (!rest.empty() && (dim == first || wanted != 1)) {
      unsigned loop = rest.pop_back_val();
      Size size = resolve(loops[loop].size);
      if (std::optional<Size> quotient = wanted.divide(size)) {
        wanted = *quotient;
      } else if (dim != first) {
        // The last loop holds all that is left, whatever its size looks like.
        std::optional<Size> outer =
            rest.empty() ? getProduct(ArrayRef(sizes).take_front(dim))
                         : size.divide(wanted);
        if (!outer)
          return std::nullopt;
        rest.push_back(split(loop, *outer, wanted));
        loop = rest.back() + 1;
        size = std::exchange(wanted, 1);
      }
      position[dim].terms.insert(position[dim].terms.begin(), {loop, step});
      step = step * size;
    }
  }
  return position;
}
