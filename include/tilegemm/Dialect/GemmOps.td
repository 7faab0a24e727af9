//===- GemmOps.td - Level 1, the problem -------------------*- tablegen -*-===//

#ifndef TILEGEMM_DIALECT_GEMMOPS_TD
#define TILEGEMM_DIALECT_GEMMOPS_TD

include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tilegemm/Dialect/TileGemmTypes.td"

def TileGemm_GemmArray : AnyTypeOf<[TileGemm_Matrix, AnyRankedTensor], "",
                                   "::mlir::ShapedType">;

def TileGemm_GemmOp : TileGemm_Op<"gemm", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, IsolatedFromAbove,
    SingleBlock, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Matrix products with elementwise prologues and an epilogue";
  let description = [{
    Multiplies `a` (M x K) by each `b` (K x N), summing from zero in f32, in
    f64 for f64, or in i32 for integers, which are signed unless `unsigned_a` or
    `unsigned_b`. For each position of the M x N result, the epilogue takes the
    sums and then the elements of its inputs, and yields the elements of `outs`.
    Its inputs are in `ins`, and each is an M x N matrix or a scalar.

    All matrices have the same leading batch dimensions. Transposition and
    broadcasting are in their strides. An output may be the same view as one of
    `ins`, which is how a product accumulates; it must not overlap anything
    else.

    `tg-select-config` completes the config, and guards what it assumes.

    ```mlir
    tilegemm.gemm %a, %b : memref<?x?xf16>, memref<?x?xf16>
        ins(%c : memref<?x?xf32>) outs(%c : memref<?x?xf32>) {
    ^bb0(%sum: f32, %old: f32):
      %new = arith.addf %old, %sum : f32
      tilegemm.yield %new : f32
    }
    ```

    A factor may be an `unfold`, as a convolution's image is. On memrefs, so may
    the epilogue's matrices.

    A factor (`a`, `b`, `b1` and so on) may have a prologue, which takes its
    stored element and those of its own inputs, and yields what is multiplied.
    Those inputs come first in `ins`, in the order of the factors. Each is a
    scalar, or a matrix of the factor's shape. With `group_size`, a multiple of
    16, such a matrix has one element for each group along K. Only a static K
    may end inside a group.

    ```mlir
    tilegemm.gemm %x, %w : memref<?x512xf16>, memref<512x64xi8>
        ins(%scales : memref<4x64xf16>) outs(%y : memref<?x64xf32>)
        attributes {group_size = 128}
    prologue b {
    ^bb0(%byte: i8, %scale: f16):
      %whole = arith.sitofp %byte : i8 to f16
      %weight = arith.mulf %whole, %scale : f16
      tilegemm.yield %weight : f16
    } epilogue {
    ^bb0(%sum: f32):
      tilegemm.yield %sum : f32
    }
    ```

    With `packed`, a factor of `i32` whose prologue takes 4 or 8 bits holds
    those elements as `unpack` describes, in whole runs of four words. Only a
    static K may end inside a run. The prologue yields `f16` or `bf16`.

    Four more attributes apply on memrefs. Each adds to `ins`, in this order,
    between the prologues' inputs and the epilogue's:

    - `scale_blocks = array<i64: m, n, k>`: an `f32` matrix for each factor,
      with a scale for each block of so many rows or columns and steps of K. The
      sum over a block is multiplied by both its scales. `k` is a multiple of 32.
    - `sparse`: each `b` holds two of each four elements along K, and has an
      `i32` matrix of metadata with a word for each 32 steps. Each four bits, XOR
      4, give the places of two elements, the first and lower in the low bits.
    - `picks_rows`: a vector of M `i32`, the row of `a` for each row of the
      result, as for `pick`. It needs a ragged M, and no prologue or scales of `a`.
    - `ragged = "m"` or `"k"`: a vector of `i32`, the ends of groups along that
      dimension. The groups are the one batch dimension, which only `b` (for
      `"m"`) or the outputs (for `"k"`) have; inputs may have it. Rows past the
      last end are zeros. An end counts as no more than the size, and as no less
      than 0 and, for `"m"`, than those before it.

    Two attributes let an epilogue on memrefs look beyond its element:

    - `pairs = d`, a power of two: columns `d` apart are pairs, within groups of
      `2d`, which must divide a static N. There is one `b`. In place of its sum,
      the epilogue takes both sums of its pair, and an `i32` that is 0 for the
      first column and 1 for the second. A rotary embedding is such an epilogue.
    - `reduces = "m"` or `"n"`: the epilogue yields only results of `combine`,
      which runs along that dimension. The outputs have a static size and
      stride 0 there.

    On tensors it has a result for each of `outs`, whose elements it never
    reads, and `ins` and `outs` may also hold `i1` and `index`. Tensors have no
    strides, so `indexing_maps` may take their place: one map for each tensor,
    linear in the loops (batches, m, n, k), whose sizes `loop_sizes` gives. That
    of a prologue's input is linear in `k floordiv group_size` instead. A map
    with one result counts through all of its tensor in row-major order, and an
    output's map must reach each element once. The symbols of the maps are the
    scalars of type `index` at the end of `ins`, which no region takes.

    ```mlir
    %y = tilegemm.gemm %x, %w : tensor<?x16xf32>, tensor<8x16xf32>
        ins(%rows : index) outs(%empty : tensor<?x8xf32>) -> tensor<?x8xf32>
        attributes {loop_sizes = affine_map<()[s0] -> (s0, 8, 16)>,
                    indexing_maps = [affine_map<(m, n, k)[s0] -> (m, k)>,
                                     affine_map<(m, n, k)[s0] -> (n, k)>,
                                     affine_map<(m, n, k)[s0] -> (m, n)>]} {
    ^bb0(%sum: f32):
      tilegemm.yield %sum : f32
    }
    ```
  }];
  let arguments = (ins
    TileGemm_GemmArray:$a,
    Variadic<TileGemm_GemmArray>:$b,
    Variadic<AnyTypeOf<[TileGemm_GemmArray, StridedMemRefRankOf<[I32], [1]>,
                        AnySignlessIntegerOrIndex, AnyFloat]>>:$inputs,
    Variadic<TileGemm_GemmArray>:$outputs,
    OptionalAttr<TileGemm_ConfigAttr>:$config,
    UnitAttr:$unsigned_a, UnitAttr:$unsigned_b);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$epilogue,
                        VariadicRegion<MaxSizedRegion<1>>:$prologues);
  let assemblyFormat = [{
    $a `,` $b `:` type($a) `,` type($b)
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)` (`->` type($results)^)?
    (`config` qualified($config)^)? attr-dict-with-keyword
    `` custom<Prologues>($prologues, ref($b)) $epilogue
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kMapsAttrName = "indexing_maps";
    static constexpr ::llvm::StringLiteral kSizesAttrName = "loop_sizes";
    static constexpr ::llvm::StringLiteral kGroupAttrName = "group_size";
    static constexpr ::llvm::StringLiteral kPackedAttrName = "packed";
    static constexpr ::llvm::StringLiteral kBlocksAttrName = "scale_blocks";
    static constexpr ::llvm::StringLiteral kSparseAttrName = "sparse";
    static constexpr ::llvm::StringLiteral kRaggedAttrName = "ragged";
    static constexpr ::llvm::StringLiteral kPicksAttrName = "picks_rows";
    static constexpr ::llvm::StringLiteral kPairsAttrName = "pairs";
    static constexpr ::llvm::StringLiteral kReducesAttrName = "reduces";
    /// No atom of the tensor cores but those for bytes is deeper.
    static constexpr int64_t kLeastGroup = 16;

    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getOutputsMutable();
    }

    /// A, then each B. A factor's number is its place here.
    ::mlir::OperandRange getFactors() {
      return getOperands().take_front(1 + getB().size());
    }
    /// Null if the factor has none.
    ::mlir::Block *getPrologue(unsigned factor);
    ::mlir::OperandRange getPrologueInputs(unsigned factor);
    /// The factors and all else that is read before the epilogue.
    ::mlir::OperandRange getLoopOperands();
    /// Those of them that are in `ins`.
    size_t countLoopInputs();
    ::mlir::OperandRange getEpilogueInputs();
    /// The end of `ins`, which no region takes.
    ::mlir::OperandRange getSymbols();
    OperandRole getOperandRole(unsigned operandNumber);
    /// Takes out a factor's prologue and its inputs.
    void erasePrologue(unsigned factor);

    /// The type that a factor is multiplied in.
    ::mlir::Type getFactorType(unsigned factor);
    ::mlir::Type getSumType();
    /// 1 if there are no groups.
    int64_t getGroupSize();
    /// How many steps of K share an element of `operand`.
    int64_t getGroupSize(::mlir::OpOperand &operand);
    /// The same for the rows of A or the columns of B.
    int64_t getBlockSize(::mlir::OpOperand &operand);
    /// For a dimension of the matrix that `operand` stands for.
    OperandAxis getAxis(::mlir::OpOperand &operand, unsigned dim);
    /// The batch dimensions, M, N and K.
    unsigned getNumLoops();

    bool isPacked(unsigned factor);
    bool isSparse() { return (*this)->hasAttr(kSparseAttrName); }
    bool picksRows() { return (*this)->hasAttr(kPicksAttrName); }
    /// Empty if the sums have no scales.
    ::llvm::ArrayRef<int64_t> getScaleBlocks();
    ::tilegemm::Ragged getRagged();
    /// 0 if the epilogue takes no pairs.
    int64_t getPairDistance();
    /// kRow for M, and kCol for N.
    std::optional<int> getReducedDim();
    /// Whether `side_tiles=on` takes `operand` through the ring.
    bool isSideOperand(::mlir::OpOperand &operand);

    /// Null if the operands are the matrices themselves.
    ::mlir::AffineMap getLoopSizes();
    /// From the loops to the matrix that `operand` stands for.
    ::mlir::AffineMap getMatrixMap(::mlir::OpOperand &operand);
    /// From the loops to `operand`, which is an array.
    ::mlir::AffineMap getIndexingMap(::mlir::OpOperand &operand);
    /// `getLoopSizes` must not be null.
    void setIndexingMap(::mlir::OpOperand &operand, ::mlir::AffineMap map);

    /// On memrefs: what the types say. Whatever is dynamic is taken to have the
    /// given alignment: one for A and B, and one for the other matrices.
    ::tilegemm::Problem getProblem(int factorAlignment = 16,
                                   int resultAlignment = 16);
    /// The bytes of alignment that the config assumes of an operand.
    int getAssumedAlignment(unsigned operandNumber);
  }];
}

def TileGemm_YieldOp : TileGemm_Op<"yield", [
    Pure, Terminator, ParentOneOf<["GemmOp", "MapOp", "ReduceOp", "RowsOp"]>]> {
  let summary = "Gives the results of a scalar region";
  let description = [{
    It yields one element for each output in an epilogue or a `rows`, one in a
    prologue or a `reduce`, and one for each result in a `map`. The regions of
    a `gemm` and a `reduce` hold only scalar ops without memory effects.
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ /* No values. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // TILEGEMM_DIALECT_GEMMOPS_TD
