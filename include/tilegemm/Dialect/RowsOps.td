//===- RowsOps.td - Level 1, what lies between products ----*- tablegen -*-===//

#ifndef TILEGEMM_DIALECT_ROWSOPS_TD
#define TILEGEMM_DIALECT_ROWSOPS_TD

include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tilegemm/Dialect/TileGemmTypes.td"

def TileGemm_RowsOp : TileGemm_Op<"rows", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, RecursiveMemoryEffects,
    SingleBlock, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Elementwise ops and reductions along rows, as one kernel";
  let description = [{
    At each point of the loops, the region takes their indices and an element of
    each input, and yields an element of each output. The last `columns` loops
    run along a row, and `combine` gives a value for the whole row. The region
    may also read arrays from outside at indices of its own, and assert.

    `loop_sizes` and `indexing_maps` are as for `gemm`, with an index for each
    dimension. The maps must stay within their arrays. An output's map reaches
    each element once. If it uses no column loop, the output has an element for
    each row, whose value must not vary along the row. An output may be the same
    view as an input; it must not overlap anything else.

    ```mlir
    tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf32>)
        attributes {loop_sizes = affine_map<() -> (8, 64)>, columns = 1,
                    indexing_maps = [#identity, #identity]} {
    ^bb0(%i: index, %j: index, %element: f32):
      %sum = tilegemm.combine addf %element : f32
      %share = arith.divf %element, %sum : f32
      tilegemm.yield %share : f32
    }
    ```
  }];
  let arguments = (ins
    Variadic<TileGemm_Array>:$inputs,
    Variadic<TileGemm_Array>:$outputs,
    Variadic<Index>:$symbols,
    AffineMapAttr:$loop_sizes,
    AffineMapArrayAttr:$indexing_maps,
    DefaultValuedOptionalAttr<I64Attr, "0">:$columns,
    OptionalAttr<TileGemm_ConfigAttr>:$config);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)` (`symbols` `(` $symbols^ `)`)?
    (`->` type($results)^)? (`config` qualified($config)^)?
    attr-dict-with-keyword $region
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getOutputsMutable();
    }

    unsigned getNumLoops() { return getLoopSizes().getNumResults(); }
    unsigned getNumRowLoops() { return getNumLoops() - getColumns(); }
    /// The inputs, and then the outputs.
    ::mlir::OperandRange getArrays() {
      return getOperands().drop_back(getSymbols().size());
    }
    ::mlir::AffineMap getIndexingMap(unsigned array) {
      return ::llvm::cast<::mlir::AffineMapAttr>(getIndexingMaps()[array]).getValue();
    }
    /// Whether the op has columns, and that array's map uses none.
    bool isPerRow(unsigned array);
  }];
}

def TileGemm_CombineOp : TileGemm_Op<"combine", [
    NoMemoryEffect, SameOperandsAndResultType]> {
  let summary = "Combines a scalar over all of its row";
  let description = [{
    It stands directly in the region of a `rows`, or in the epilogue of a `gemm`
    that `reduces`. The order is the same in every
    run, but is not that of the columns. An empty row gives the neutral element.

    ```mlir
    %largest = tilegemm.combine maximumf %score : f32
    ```
  }];
  let arguments = (ins AtomicRMWKindAttr:$kind,
                       AnyTypeOf<[F32, F64, I32, I64]>:$value);
  let results = (outs AnyTypeOf<[F32, F64, I32, I64]>:$result);
  let assemblyFormat = "$kind $value attr-dict `:` type($value)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// What changes no result when it is combined.
    ::mlir::TypedAttr getNeutralElement();
  }];
}

#endif // TILEGEMM_DIALECT_ROWSOPS_TD
