//===- RegisterOps.td - Computing on fragments -------------*- tablegen -*-===//

#ifndef TILEGEMM_DIALECT_REGISTEROPS_TD
#define TILEGEMM_DIALECT_REGISTEROPS_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "tilegemm/Dialect/TileGemmEffects.td"
include "tilegemm/Dialect/TileGemmTypes.td"

def TileGemm_FillOp : TileGemm_Op<"fill", [
    Pure, TypesMatchWith<"the value is an element of the result", "result", "value",
                         "::llvm::cast<FragmentType>($_self).getElementType()">]> {
  let summary = "A fragment with one value everywhere";
  let description = [{
    A product's sums start as a `fill` of zero.

    ```mlir
    %zeros = tilegemm.fill %zero : !fragment
    ```
  }];
  let arguments = (ins AnyType:$value);
  let results = (outs TileGemm_Fragment:$result);
  let assemblyFormat = "$value attr-dict `:` qualified(type($result))";
}

def TileGemm_PositionOp : TileGemm_Op<"position", [Pure]> {
  let summary = "A fragment that holds each element's row or column";
  let description = [{
    The elements are `i32`, and count from the fragment's first. A `map` can
    mask with them.

    ```mlir
    %rows = tilegemm.position row : !tilegemm.fragment<64x8xi32, #layout>
    ```
  }];
  let arguments = (ins UnitAttr:$row);
  let results = (outs TileGemm_Fragment:$result);
  let assemblyFormat = "(`row` $row^) : (`col`)? attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def TileGemm_MapOp : TileGemm_Op<"map", [
    RecursiveMemoryEffects, RecursivelySpeculatable,
    SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Applies a scalar region to each element";
  let description = [{
    All operands and results have one layout. The region may call functions of
    the `gpu.module`, branch, load from memrefs and assert.

    ```mlir
    %half = tilegemm.map %sum : !wide -> !narrow {
    ^bb0(%x: f32):
      %y = arith.truncf %x : f32 to f16
      tilegemm.yield %y : f16
    }
    ```
  }];
  let arguments = (ins Variadic<TileGemm_Fragment>:$inputs);
  let results = (outs Variadic<TileGemm_Fragment>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $inputs `:` type($inputs) `->` type($results) attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

def TileGemm_ReduceOp : TileGemm_Op<"reduce", [
    Pure, SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Combines the elements of each row or column";
  let description = [{
    The result has one column, one row, or one element. The region must be
    associative and commutative, since it combines in any order: in registers,
    then by shuffles, and only across warps through shared memory.

    The result's layout is the source's without the register digits along the
    reduced dimension, and with `*` for such lane and warp digits. It may instead
    keep those warp digits, and then has an element for each of those warps.

    ```mlir
    %largest = tilegemm.reduce %scores : !matrix -> !column {
    ^bb0(%x: f32, %y: f32):
      %larger = arith.maximumf %x, %y : f32
      tilegemm.yield %larger : f32
    }
    ```
  }];
  let arguments = (ins TileGemm_Fragment:$source);
  let results = (outs TileGemm_Fragment:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $source `:` qualified(type($source)) `->` qualified(type($result))
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    bool reduces(int dim) {
      return getSource().getType().getShape()[dim] != getType().getShape()[dim];
    }
    /// The result's layout if each warp keeps its own.
    RegisterLayout getLayoutWithinWarps();
    bool crossesWarps() { return getType().getLayout() != getLayoutWithinWarps(); }
  }];
}

def TileGemm_BroadcastOp : TileGemm_Op<"broadcast", [Pure]> {
  let summary = "Repeats each element to fill a block";
  let description = [{
    The source is a column or a row, or has an element for each block of the
    result. Its layout is the result's without the register digits that stay
    within a block, and with `*` for such lane and warp digits. So no data
    moves, and a `reduce` gives just that layout.

    ```mlir
    %everywhere = tilegemm.broadcast %largest : !column -> !matrix
    ```
  }];
  let arguments = (ins TileGemm_Fragment:$source);
  let results = (outs TileGemm_Fragment:$result);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def TileGemm_PairOp : TileGemm_Op<"pair", [
    Pure, AllTypesMatch<["source", "first", "second"]>]> {
  let summary = "Gives each element both elements of its pair of columns";
  let description = [{
    Columns that are `distance` apart, a power of two, are pairs within groups of
    twice that. One thread must hold both, so no data moves.

    ```mlir
    %first, %second = tilegemm.pair %sum distance 32 : !fragment
    ```
  }];
  let arguments = (ins TileGemm_Fragment:$source, I32Attr:$distance);
  let results = (outs TileGemm_Fragment:$first, TileGemm_Fragment:$second);
  let assemblyFormat = "$source `distance` $distance attr-dict `:` qualified(type($source))";
  let hasVerifier = 1;
}

def TileGemm_UnpackOp : TileGemm_Op<"unpack", [Pure]> {
  let summary = "Takes elements of 4 or 8 bits out of words";
  let description = [{
    The result is 8 or 4 times as long along K, and has a layout in which the
    tensor cores take 16-bit factors. Each of its `i16` has an element in the
    low bits, and the other bits are unspecified. No data moves between threads.

    A run of four `i32` holds 32 or 16 elements. Element `k` of a run is in word
    `k % 8 / 2`, in the half `k % 2`, and is field `k / 8` from that half's low
    end.

    ```mlir
    %codes = tilegemm.unpack %words : !tilegemm.fragment<64x4xi32, #words>
                                   -> !tilegemm.fragment<64x32xi16, #a>
    ```
  }];
  let arguments = (ins TileGemm_Fragment:$source);
  let results = (outs TileGemm_Fragment:$result);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The one that grows.
    int getDim() {
      return getSource().getType().getShape()[kRow] == getType().getShape()[kRow];
    }
    int getElementsPerWord() {
      return getType().getShape()[getDim()] /
             getSource().getType().getShape()[getDim()];
    }
  }];
}

def TileGemm_SliceOp : TileGemm_Op<"slice", [Pure]> {
  let summary = "A rectangle of each warp's share of a fragment";
  let description = [{
    `offset` counts from the warp's first element. The piece belongs to the
    warp, or to its warpgroup if it keeps the digits of four warps. `row` and
    `col` say where it starts in the whole. No data moves.

    ```mlir
    %piece, %row, %col = tilegemm.slice %sum[0, 64] : !whole -> !piece
    ```
  }];
  let arguments = (ins TileGemm_Fragment:$source, DenseI32ArrayAttr:$offset);
  let results = (outs TileGemm_Fragment:$piece, I32:$row, I32:$col);
  let assemblyFormat = [{
    $source `` $offset attr-dict `:` qualified(type($source)) `->` qualified(type($piece))
  }];
  let hasVerifier = 1;
}

def TileGemm_InsertOp : TileGemm_Op<"insert", [
    Pure, AllTypesMatch<["whole", "result"]>]> {
  let summary = "Replaces a rectangle of each warp's share of a fragment";
  let description = [{
    The inverse of `slice`, with the same `offset`.

    ```mlir
    %patched = tilegemm.insert %piece into %sum[0, 64] : !piece into !whole
    ```
  }];
  let arguments = (ins TileGemm_Fragment:$piece, TileGemm_Fragment:$whole,
                       DenseI32ArrayAttr:$offset);
  let results = (outs TileGemm_Fragment:$result);
  let assemblyFormat = [{
    $piece `into` $whole `` $offset attr-dict `:`
    qualified(type($piece)) `into` qualified(type($whole))
  }];
  let hasVerifier = 1;
}

class TileGemm_RelayoutOp<string mnemonic> : TileGemm_Op<mnemonic, [Pure]> {
  let arguments = (ins TileGemm_Fragment:$source);
  let results = (outs TileGemm_Fragment:$result);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def TileGemm_RepackOp : TileGemm_RelayoutOp<"repack"> {
  let summary = "Reorders each thread's registers";
  let description = [{
    Turns the order that wide loads give into the order that wide stores take.
    It is a renaming for 32-bit elements, and `prmt` for narrower ones. It also
    turns an accumulator, once a `map` has narrowed it to 16 bits, into the next
    product's A.

    The two layouts differ only in their `reg` digits.

    ```mlir
    %cols = tilegemm.repack %rows : !by_rows -> !by_cols
    ```
  }];
}

def TileGemm_ExchangeOp : TileGemm_RelayoutOp<"exchange"> {
  let summary = "Moves elements among the lanes of each warp";
  let description = [{
    Uses shuffles, selects and `prmt`, and no memory. Blocked to striped:

    ```mlir
    #blocked = #tilegemm.layout<reg = [3:col*1], lane = [32:col*3]>
    #striped = #tilegemm.layout<reg = [3:col*32], lane = [32:col*1]>
    %s = tilegemm.exchange %b : !tilegemm.fragment<1x96xf32, #blocked>
                             -> !tilegemm.fragment<1x96xf32, #striped>
    ```
  }];
}

def TileGemm_MmaOp : TileGemm_Op<"mma", [
    AllTypesMatch<["accumulator", "result"]>, TileGemm_AsyncProxy,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Adds a product of tiles to an accumulator";
  let description = [{
    `ffma` and `mma_sync` take fragments; `mma_sync` rounds f32 to tf32.
    `wgmma` takes shared tiles and a pending accumulator, and goes on reading
    the tiles until an `mma_wait` retires it. It cuts f32 off to tf32, so the
    TMA copies that feed it round first. Its A may also be a fragment. It then
    ends at once, unless an `mma_wait` or `mma_retire` of its block ends it
    before that fragment is made again: only that long do its registers stay its
    own. What a `map` reads counts as the fragment if its elements are as wide.

    With `sparse`, a 16-bit A holds half of its elements, and that fragment has
    metadata as a `gemm` takes it. Its layout is a dense A's, with an element for
    each 32 steps of K. `wgmma` then takes A only as a shared tile.

    With `first_k`, a `wgmma` multiplies as many steps of K as its fragment has,
    from that step of its shared tiles on. With `first_n`, it takes as many columns
    of a K-contiguous B as its accumulator has, from that one on.

    Integers are signed unless `unsigned_a` or `unsigned_b`. The verifier names
    the layouts that an instruction needs.

    ```mlir
    %next = tilegemm.mma mma_sync %a, %b, %sum : !a, !b, !sum
    ```
  }];
  let arguments = (ins
    TileGemm_InstructionAttr:$instruction,
    AnyTypeOf<[TileGemm_Fragment, TileGemm_Shared]>:$a,
    AnyTypeOf<[TileGemm_Fragment, TileGemm_Shared]>:$b,
    AnyTypeOf<[TileGemm_Fragment, TileGemm_Pending]>:$accumulator,
    Optional<TileGemm_Fragment>:$metadata,
    UnitAttr:$unsigned_a, UnitAttr:$unsigned_b);
  let results = (outs AnyTypeOf<[TileGemm_Fragment, TileGemm_Pending]>:$result);
  let assemblyFormat = [{
    $instruction $a `,` $b `,` $accumulator
    (`sparse` `(` $metadata^ `:` qualified(type($metadata)) `)`)? attr-dict `:`
    type($a) `,` type($b) `,` type($accumulator)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kFirstKAttrName = "first_k";
    static constexpr ::llvm::StringLiteral kFirstNAttrName = "first_n";
    FragmentType getAccumulatorFragment();
    /// Of A for kRow, and of B for kCol.
    ::mlir::Type getElementType(int dim);
    /// How many steps of K it multiplies.
    int getDepth();
    /// The first element of B that it takes.
    ::tilegemm::Coord getOrigin();
    /// Whether a wgmma goes on reading registers other than its sums.
    bool readsFragment() {
      return getMetadata() || ::llvm::isa<FragmentType>(getA().getType());
    }
    /// Null only if the op does not verify, or `gpu` has none.
    const ::tilegemm::MmaAtom *getAtom(const ::tilegemm::Gpu *gpu = nullptr);
  }];
}

def TileGemm_MmaStartOp : TileGemm_Op<"mma_start", [
    MemoryEffects<[TileGemm_UsesTensorCores]>,
    OptionalTypesMatchWith<"the registers reused are of the same type",
                           "accumulator", "spent", "$_self">,
    TypesMatchWith<"the result is the pending operand", "accumulator", "result",
                   "PendingType::get($_ctxt, ::llvm::cast<FragmentType>($_self))">]> {
  let summary = "Hands an accumulator over to wgmma";
  let description = [{
    From here to its `mma_wait`, the registers belong to the tensor cores.

    ```mlir
    %pending = tilegemm.mma_start %sum : !sum
    %next = tilegemm.mma wgmma %a, %b, %pending : !a, !b, !tilegemm.pending<!sum>
    %done = tilegemm.mma_wait %next : !sum
    ```

    `%zeros reusing %spent` changes no result. It lets sums that start from zero
    take the registers of earlier ones, which ptxas does not find by itself.
  }];
  let arguments = (ins TileGemm_Fragment:$accumulator,
                       Optional<TileGemm_Fragment>:$spent);
  let results = (outs TileGemm_Pending:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$accumulator), [{
    build($_builder, $_state, accumulator, ::mlir::Value());
  }]>];
  let assemblyFormat = [{
    $accumulator (`reusing` $spent^)? attr-dict `:` qualified(type($accumulator))
  }];
  let hasVerifier = 1;
}

def TileGemm_MmaWaitOp : TileGemm_Op<"mma_wait", [
    MemoryEffects<[TileGemm_UsesTensorCores]>,
    TypesMatchWith<"the operand is the pending result", "result", "pending",
                   "PendingType::get($_ctxt, ::llvm::cast<FragmentType>($_self))">]> {
  let summary = "Waits for every wgmma, and takes an accumulator back";
  let description = [{
    After it the sums can be read, and the tiles of all earlier `mma` ops are
    free.
  }];
  let arguments = (ins TileGemm_Pending:$pending);
  let results = (outs TileGemm_Fragment:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$pending), [{
    build($_builder, $_state,
          ::llvm::cast<PendingType>(pending.getType()).getFragment(), pending);
  }]>];
  let assemblyFormat = "$pending attr-dict `:` qualified(type($result))";
}

def TileGemm_MmaRetireOp : TileGemm_Op<"mma_retire", [
    MemoryEffects<[TileGemm_UsesTensorCores]>]> {
  let summary = "Waits for all but the latest wgmma ops";
  let description = [{
    The last `keep` `mma` ops may stay in flight. The tiles of the others are
    free, while their accumulators stay pending.
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<7>]>:$keep);
  let extraClassDeclaration = "static constexpr unsigned kMaxKeep = 7;";
  let assemblyFormat = "`keep` $keep attr-dict";
}

#endif // TILEGEMM_DIALECT_REGISTEROPS_TD
