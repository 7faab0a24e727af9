//===- MemoryOps.td - Moving tiles -------------------------*- tablegen -*-===//

#ifndef TILEGEMM_DIALECT_MEMORYOPS_TD
#define TILEGEMM_DIALECT_MEMORYOPS_TD

include "mlir/Interfaces/ViewLikeInterface.td"
include "tilegemm/Dialect/TileGemmEffects.td"
include "tilegemm/Dialect/TileGemmTypes.td"

class TileGemm_MemoryOp<string mnemonic, list<Trait> traits = []>
    : TileGemm_Op<mnemonic, traits> {
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Global memory
//===----------------------------------------------------------------------===//

def TileGemm_PickOp : TileGemm_MemoryOp<"pick", [Pure, ViewLikeOpInterface]> {
  let summary = "Views chosen rows or columns of a matrix";
  let description = [{
    With `dim = 0`, row i of the view is row `places[i]` of the matrix, or zeros
    if there is no such row. With `dim = 1`, the same holds of columns. The view
    has no stride there, so only `load`, `async_copy` and a `copy` to shared memory
    take it. The kernel must not write `places`.

    ```mlir
    %view = tilegemm.pick %x[%places] dim = 0
        : memref<?x512xf16>[memref<?xi32>] -> memref<?x512xf16, strided<[?, 1]>>
    ```
  }];
  let arguments = (ins TileGemm_Matrix:$source,
                       StridedMemRefRankOf<[I32], [1]>:$places,
                       ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<1>]>:$dim);
  let results = (outs TileGemm_Matrix:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$source, "::mlir::Value":$places,
                                 "int":$dim)>];
  let assemblyFormat = [{
    $source `[` $places `]` `dim` `=` $dim attr-dict `:`
    type($source) `[` type($places) `]` `->` type($result)
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
  }];
}

def TileGemm_UnfoldOp : TileGemm_MemoryOp<"unfold", [Pure, ViewLikeOpInterface]> {
  let summary = "Views an array as a matrix whose dimensions are loop nests";
  let description = [{
    Each dimension of the view counts through one of the `groups` of loops, the
    last loop fastest. `indexing_map` is linear in the loops, and gives the
    source's element. Along the source's `padded` dimensions it may pass either
    edge, where elements read as zero and are not written.

    A stride of 1 in the view's type holds only within a group's last loop, and
    an `alignment` speaks of every loop. So the view is for a `gemm`,
    and in a kernel for `load`, `store`, `async_copy` and `copy`, but not TMA.
    These are the 3 x 3 windows of an image with 8 channels:

    ```mlir
    %windows = tilegemm.unfold %image {
        indexing_map = affine_map<(h, w, i, j, c) -> (h + i - 1, w + j - 1, c)>,
        loop_sizes = affine_map<() -> (10, 10, 3, 3, 8)>,
        groups = [[0, 1], [2, 3, 4]], padded = array<i64: 0, 1>}
        : memref<10x10x8xf16> -> memref<100x72xf16, strided<[?, 1], offset: ?>>
    ```
  }];
  let arguments = (ins TileGemm_Array:$source, Variadic<Index>:$symbols,
                       AffineMapAttr:$indexing_map, AffineMapAttr:$loop_sizes,
                       TypedArrayAttrBase<I64ArrayAttr, "lists of loops">:$groups,
                       DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$padded);
  let results = (outs TileGemm_Array:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$source, "::mlir::ValueRange":$symbols,
      "const Windows &":$windows)>];
  let assemblyFormat = [{
    $source (`[` $symbols^ `]`)? attr-dict `:` type($source) `->` type($result)
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
    Windows getWindows();
  }];
}

def TileGemm_LoadOp : TileGemm_MemoryOp<"load", [TileGemm_MasksEdges]> {
  let summary = "Loads a fragment from global memory";
  let description = [{
    The indices give the batch and the tile's first element. What lies past an
    edge of the last two dimensions reads as zero. To set other bounds, as for
    one group of a matrix's rows, take a `memref.subview`.

    `alignment` promises that these are multiples of so many bytes: the
    address, the other strides, and the size of and the index into the
    dimension of stride 1. Accesses are as wide as it and the layout allow.

    With `any_edges`, what lies past an edge is unspecified instead. Elements
    that a stride of 0 makes equal are then loaded once.

    ```mlir
    %f = tilegemm.load %a[%m, %k] {alignment = 16} : memref<?x?xf16> -> !fragment
    ```
  }];
  let arguments = (ins Arg<TileGemm_Matrix, "", [MemRead]>:$source,
                       Variadic<I32>:$indices,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$alignment,
                       UnitAttr:$any_edges);
  let results = (outs TileGemm_Fragment:$result);
  let assemblyFormat = [{
    $source `[` $indices `]` attr-dict `:` type($source) `->` qualified(type($result))
  }];
}

def TileGemm_GatherOp : TileGemm_MemoryOp<"gather"> {
  let summary = "Loads each element of a fragment from a place of its own";
  let description = [{
    The indices give the batch. Two fragments of `i32`, in the result's layout,
    give each element's row and column. What lies past an edge reads as zero.

    ```mlir
    %f = tilegemm.gather %scales[] at %rows, %cols
        : memref<?x?xf32>, !places, !places -> !fragment
    ```
  }];
  let arguments = (ins Arg<TileGemm_Matrix, "", [MemRead]>:$source,
                       Variadic<I32>:$indices,
                       TileGemm_Fragment:$rows, TileGemm_Fragment:$cols);
  let results = (outs TileGemm_Fragment:$result);
  let assemblyFormat = [{
    $source `[` $indices `]` `at` $rows `,` $cols attr-dict `:` type($source) `,`
    qualified(type($rows)) `,` qualified(type($cols)) `->` qualified(type($result))
  }];
}

def TileGemm_StoreOp : TileGemm_MemoryOp<"store", [TileGemm_MasksEdges]> {
  let summary = "Stores a fragment to global memory";
  let description = [{
    The counterpart of `load`. What lies past an edge is not written.

    ```mlir
    tilegemm.store %f to %c[%m, %n] {alignment = 16} : !fragment to memref<?x?xf16>
    ```
  }];
  let arguments = (ins TileGemm_Fragment:$value,
                       Arg<TileGemm_Matrix, "", [MemWrite]>:$target,
                       Variadic<I32>:$indices,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$alignment);
  let assemblyFormat = [{
    $value `to` $target `[` $indices `]` attr-dict `:`
    qualified(type($value)) `to` type($target)
  }];
}

def TileGemm_CopyOp : TileGemm_MemoryOp<"copy", [
    AttrSizedOperandSegments, TileGemm_MasksEdges,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Copies a tile between global and shared memory";
  let description = [{
    Edges and `alignment` are as for `load` and `store`. `tg-lower-copies`
    chooses the mechanism for each tile. A copy to shared memory fills a tile from `acquire`,
    and is complete after the stage's `wait`. For `copy=tma`, its index into the
    dimension of stride 1 must be a multiple of 16 bytes. TMA stores have no order,
    so a copy to global memory uses TMA only in a kernel with the attribute
    `tilegemm.final_stores`.

    `multicast = [count, step]` says that `count` blocks of the cluster, whose
    ranks are `step` apart, all make this same copy and may share the work.

    ```mlir
    tilegemm.copy %a[%m, %k] to %tile : memref<?x?xf16> to !shared
    tilegemm.copy %tile to %c[%m, %n] : !shared to memref<?x?xf16>
    ```
  }];
  let arguments = (ins
    AnyTypeOf<[TileGemm_Matrix, TileGemm_Shared]>:$source,
    Variadic<I32>:$sourceIndices,
    AnyTypeOf<[TileGemm_Matrix, TileGemm_Shared]>:$target,
    Variadic<I32>:$targetIndices,
    DefaultValuedOptionalAttr<I64Attr, "1">:$alignment,
    OptionalAttr<DenseI32ArrayAttr>:$multicast);
  let assemblyFormat = [{
    $source (`[` $sourceIndices^ `]`)? `to` $target (`[` $targetIndices^ `]`)?
    (`multicast` `=` $multicast^)? attr-dict `:` type($source) `to` type($target)
  }];
  let extraClassDeclaration = [{
    bool isInbound() { return ::llvm::isa<SharedType>(getTarget().getType()); }
    ::mlir::TypedValue<SharedType> getTile() {
      return ::llvm::cast<::mlir::TypedValue<SharedType>>(
          isInbound() ? getTarget() : getSource());
    }
    ::mlir::TypedValue<::mlir::MemRefType> getMatrix() {
      return ::llvm::cast<::mlir::TypedValue<::mlir::MemRefType>>(
          isInbound() ? getSource() : getTarget());
    }
    ::mlir::OperandRange getIndices() {
      return isInbound() ? getSourceIndices() : getTargetIndices();
    }
  }];
}

def TileGemm_AsyncCopyOp : TileGemm_MemoryOp<"async_copy", [TileGemm_MasksEdges]> {
  let summary = "A copy by cp.async";
  let description = [{
    `layout` says which thread copies which element. It may cover only a part
    of the tile, which `offset` places both there and in global memory.

    Each instruction must move at least 4 bytes. The tile is acquired from a
    `cp_async` ring, or from a TMA ring, where the first warp makes all of the
    copy, or the first warpgroup if the layout has four warps.

    ```mlir
    tilegemm.async_copy %a[%m, %k] to %tile[0, 0] {alignment = 16}
        : memref<?x?xf16> to !shared by #layout
    ```
  }];
  let arguments = (ins Arg<TileGemm_Matrix, "", [MemRead]>:$source,
                       Variadic<I32>:$indices,
                       Arg<TileGemm_Shared, "", [TileGemm_WritesShared]>:$tile,
                       DenseI32ArrayAttr:$offset,
                       TileGemm_LayoutAttr:$layout,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$alignment);
  let assemblyFormat = [{
    $source `[` $indices `]` `to` $tile `` $offset attr-dict `:`
    type($source) `to` qualified(type($tile)) `by` qualified($layout)
  }];
  let extraClassDeclaration = [{
    /// The elements that one instruction copies.
    int getVectorWidth();
  }];
}

def TileGemm_TmaLoadOp : TileGemm_MemoryOp<"tma_load", [
    AttrSizedOperandSegments, TileGemm_AsyncProxy, TileGemm_RingFromAlloc,
    OptionalTypesMatchWith<"both maps have one type", "map", "last_map", "$_self">]> {
  let summary = "A copy to shared memory by TMA";
  let description = [{
    One thread issues it, and its bytes count towards the stage's `wait`.
    `multicast` is as for `copy`: each block loads its part for all. With
    `evict_first`, L2 keeps other data in preference to this.

    ```mlir
    tilegemm.tma_load %map[%m, %k] to %tile in %ring[%at] : !map to !shared in !ring
    ```

    With `rows`, only the tile's first so many rows are loaded, and the others
    keep what they hold. A row runs along the contiguous dimension. If the count
    ends inside a box, that must be the matrix's last, and it goes through
    `last_map`, a `tensor_map last`.
  }];
  let arguments = (ins Arg<TileGemm_TensorMap, "", [MemRead]>:$map,
                       Variadic<I32>:$indices,
                       Arg<TileGemm_Shared, "", [TileGemm_WritesShared]>:$tile,
                       Arg<TileGemm_Ring, "", [TileGemm_Produces]>:$ring,
                       TileGemm_Cursor:$cursor,
                       Optional<I32>:$rows,
                       Optional<TileGemm_TensorMap>:$last_map,
                       OptionalAttr<DenseI32ArrayAttr>:$multicast,
                       UnitAttr:$evict_first);
  let assemblyFormat = [{
    $map `[` $indices `]` `to` $tile `in` $ring `[` $cursor `]`
    (`rows` $rows^ `with` $last_map)? (`multicast` `=` $multicast^)? attr-dict `:`
    qualified(type($map)) `to` qualified(type($tile)) `in` qualified(type($ring))
  }];
}

def TileGemm_TmaPrefetchOp : TileGemm_MemoryOp<"tma_prefetch", [
    MemoryEffects<[TileGemm_Hints]>]> {
  let summary = "Brings what a `tma_load` of `tile` would read into L2";
  let description = [{
    It reads no value, so it may come before `grid_wait`.

    ```mlir
    tilegemm.tma_prefetch %map[%m, %k] : !map for !shared
    ```
  }];
  let arguments = (ins TileGemm_TensorMap:$map, Variadic<I32>:$indices,
                       TypeAttrOf<TileGemm_Shared>:$tile,
                       UnitAttr:$evict_first);
  let assemblyFormat = [{
    $map `[` $indices `]` attr-dict `:` qualified(type($map)) `for` $tile
  }];
}

def TileGemm_TmaStoreOp : TileGemm_MemoryOp<"tma_store", [TileGemm_AsyncProxy]> {
  let summary = "A copy to global memory by TMA";
  let description = [{
    One thread issues it. The tile is in use until a `tma_store_wait`. The
    hardware clips at 16 bytes, so rows must end on such a boundary.
    `evict_first` is as for `tma_load`.

    ```mlir
    tilegemm.tma_store %tile to %map[%m, %n] : !shared to !map
    ```
  }];
  let arguments = (ins Arg<TileGemm_Shared, "", [TileGemm_ReadsShared]>:$tile,
                       Arg<TileGemm_TensorMap, "", [MemWrite]>:$map,
                       Variadic<I32>:$indices, UnitAttr:$evict_first);
  let assemblyFormat = [{
    $tile `to` $map `[` $indices `]` attr-dict `:`
    qualified(type($tile)) `to` qualified(type($map))
  }];
}

//===----------------------------------------------------------------------===//
// Shared memory
//===----------------------------------------------------------------------===//

def TileGemm_AllocOp : TileGemm_MemoryOp<"alloc", [
    HasParent<"::mlir::gpu::GPUFuncOp">]> {
  let summary = "A tile or a ring that lasts as long as the kernel";
  let description = [{
    It stands directly in the kernel's body, and its memory starts undefined.
    `tg-allocate-shared` sets `offset` in bytes, and `barriers` for a TMA ring or
    the tile of a `cluster_gather`.

    ```mlir
    %ring = tilegemm.alloc : !tilegemm.ring<3 x [!a, !b]>
    ```
  }];
  let arguments = (ins OptionalAttr<I64Attr>:$offset,
                       OptionalAttr<I64Attr>:$barriers);
  let results = (outs Res<AnyTypeOf<[TileGemm_Shared, TileGemm_Ring]>, "",
                          [MemAlloc<TileGemm_SharedMemory>]>:$result);
  let builders = [OpBuilder<(ins "::mlir::Type":$type), [{
    $_state.addTypes(type);
  }]>];
  let assemblyFormat = "attr-dict `:` type($result)";
  let extraClassDeclaration = [{
    int getAlignment();
    /// Without the mbarriers. A tile of a warp or warpgroup counts once for each
    /// up to the last that uses it.
    int64_t getSizeInBytes();
    int64_t getBarrierBytes();
    /// The `cluster_sum` that goes through it, or null.
    ::mlir::Operation *getClusterSum();
    /// Whether a `cluster_gather` fills it.
    bool isGathered();
  }];
}

def TileGemm_ReadOp : TileGemm_MemoryOp<"read"> {
  let summary = "Reads a fragment from shared memory";
  let description = [{
    `offset` is the row and column of the fragment's first element. The two
    layouts decide between `ldmatrix` and plain vectors. A ring's tile must come
    from `wait`.

    ```mlir
    %f = tilegemm.read %tile[0, 16] : !shared -> !fragment
    ```
  }];
  let arguments = (ins Arg<TileGemm_Shared, "", [TileGemm_ReadsShared]>:$tile,
                       DenseI32ArrayAttr:$offset);
  let results = (outs TileGemm_Fragment:$result);
  let assemblyFormat = [{
    $tile `` $offset attr-dict `:` qualified(type($tile)) `->` qualified(type($result))
  }];
}

def TileGemm_WriteOp : TileGemm_MemoryOp<"write"> {
  let summary = "Writes a fragment to shared memory";
  let description = [{
    The counterpart of `read`. The two layouts decide between `stmatrix` and
    plain vectors. A ring's tile must come from `acquire`.

    ```mlir
    tilegemm.write %f to %tile[0, 16] : !fragment to !shared
    ```
  }];
  let arguments = (ins TileGemm_Fragment:$value,
                       Arg<TileGemm_Shared, "", [TileGemm_WritesShared]>:$tile,
                       DenseI32ArrayAttr:$offset);
  let assemblyFormat = [{
    $value `to` $tile `` $offset attr-dict `:`
    qualified(type($value)) `to` qualified(type($tile))
  }];
}

#endif // TILEGEMM_DIALECT_MEMORYOPS_TD
