//===- TileGemmTypes.td - Attributes and types -------------*- tablegen -*-===//

#ifndef TILEGEMM_DIALECT_TILEGEMMTYPES_TD
#define TILEGEMM_DIALECT_TILEGEMMTYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "tilegemm/Dialect/TileGemmBase.td"

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

def TileGemm_ConfigAttr : AttrDef<TileGemm_Dialect, "Config"> {
  let mnemonic = "config";
  let summary = "The choices that shape a kernel";
  let description = [{
    The same words as `--config` takes. On a `gemm`, and as `tilegemm.config` on
    a linalg product, they are any keys to force, and `tg-select-config` chooses
    the rest. On a `gpu.func`, as `tilegemm.config`, they are what its passes
    obey.

    ```mlir
    #tilegemm.config<"arch=sm_90a tile=128x256x64 warps=8x1 stages=4">
    ```
  }];
  let parameters = (ins "::tilegemm::Config":$value);
  let hasCustomAssemblyFormat = 1;
}

def TileGemm_LayoutAttr : AttrDef<TileGemm_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Which thread holds which element of a tile";
  let description = [{
    The register, lane and warp indices are each written in mixed radix, least
    significant digit first. A digit `4:col*2` takes four values, each two
    columns after the last; `4:*` broadcasts. The digits must cover the tile
    exactly once. Without `warp`, each warp holds a tile of its own, and with
    digits for four warps, each warpgroup does.

    ```mlir
    #tilegemm.layout<reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1],
                     warp = [4:row*16]>
    ```
  }];
  let parameters = (ins "::tilegemm::RegisterLayout":$value);
  let hasCustomAssemblyFormat = 1;
}

class TileGemm_Enum<string name, string summary, list<I32EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::mlir::tilegemm";
}

// In the order of ::tilegemm::MmaKind.
def TileGemm_Instruction : TileGemm_Enum<"Instruction", "an MMA instruction", [
  I32EnumCase<"Ffma", 0, "ffma">,
  I32EnumCase<"MmaSync", 1, "mma_sync">,
  I32EnumCase<"Wgmma", 2, "wgmma">]>;
def TileGemm_InstructionAttr
    : EnumAttr<TileGemm_Dialect, TileGemm_Instruction, "instruction">;

// Each contains those before it.
def TileGemm_Scope : TileGemm_Enum<"Scope", "a set of threads", [
  I32EnumCase<"Warp", 0, "warp">,
  I32EnumCase<"Warpgroup", 1, "warpgroup">,
  I32EnumCase<"Block", 2, "block">,
  I32EnumCase<"Cluster", 3, "cluster">]>;
def TileGemm_ScopeAttr : EnumAttr<TileGemm_Dialect, TileGemm_Scope, "scope">;

def TileGemm_Filler : TileGemm_Enum<"Filler", "what fills a ring", [
  I32EnumCase<"Threads", 0, "threads">,
  I32EnumCase<"CpAsync", 1, "cp_async">,
  I32EnumCase<"Tma", 2, "tma">,
  I32EnumCase<"TmaMulticast", 3, "tma_multicast">]>;

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

class TileGemm_Type<string name, string typeMnemonic>
    : TypeDef<TileGemm_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def TileGemm_Fragment : TileGemm_Type<"Fragment", "fragment"> {
  let summary = "a tile in registers";
  let description = [{
    Its elements are floats or signless integers of 8 to 64 bits. The layout
    says which thread holds each, and a thread holds at most 1024.

    ```mlir
    !tilegemm.fragment<64x8xf32, #layout>
    ```
  }];
  let parameters = (ins "::mlir::Type":$elementType, "LayoutAttr":$layoutAttr);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::mlir::Type":$elementType,
        "const ::tilegemm::RegisterLayout &":$layout), [{
      MLIRContext *context = elementType.getContext();
      return $_get(context, elementType, LayoutAttr::get(context, layout));
    }]>];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::tilegemm::RegisterLayout getLayout() const {
      return getLayoutAttr().getValue();
    }
    ::tilegemm::Coord getShape() const { return getLayout().getShape(); }
  }];
}

def TileGemm_Pending : TileGemm_Type<"Pending", "pending"> {
  let summary = "an accumulator that wgmma may still be writing";
  let description = [{
    `mma_start` makes one. Only `mma` and `mma_wait` take one, so nothing can
    read it too early.

    ```mlir
    !tilegemm.pending<!fragment>
    ```
  }];
  let parameters = (ins "FragmentType":$fragment);
  let assemblyFormat = "`<` qualified($fragment) `>`";
}

def TileGemm_Shared : TileGemm_Type<"Shared", "shared"> {
  let summary = "a tile in shared memory";
  let description = [{
    `contiguous = col` is row-major. `swizzle` and `padding` are in bytes. A
    tile without `contiguous` gets its layout from `tg-lower-copies`. Each warp
    has its own instance of a `per_warp` tile, and each warpgroup of a
    `per_warpgroup` tile.

    ```mlir
    !tilegemm.shared<128x64xbf16, contiguous = col, swizzle = 128>
    !tilegemm.shared<16x128xf32, contiguous = col, padding = 16, per_warp>
    !tilegemm.shared<64x64xf16>
    ```
  }];
  let parameters = (ins "int":$rows, "int":$cols, "::mlir::Type":$elementType,
                        "std::optional<::tilegemm::SharedLayout>":$layout,
                        "Scope":$scope);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::mlir::Type":$elementType,
        "const ::tilegemm::SharedTile &":$tile,
        CArg<"Scope", "Scope::Block">:$scope), [{
      return $_get(elementType.getContext(), tile.shape[0], tile.shape[1],
                   elementType, tile.layout, scope);
    }]>];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::tilegemm::Coord getShape() const { return {getRows(), getCols()}; }
    /// Plain row-major while the layout is not chosen.
    ::tilegemm::SharedTile getTile() const;
  }];
}

def TileGemm_Ring : TileGemm_Type<"Ring", "ring"> {
  let summary = "a queue of stages in shared memory";
  let description = [{
    Each stage holds one of each tile. `tg-lower-copies` gives the ring the
    config's `stages`, and records what fills it: `threads`, `cp_async`, `tma`
    or `tma_multicast`. That decides how the ring's ops synchronise. A tile that
    this filler cannot copy takes the next one down: `cp.async` in a TMA ring,
    and registers in a `cp_async` ring.

    ```mlir
    !tilegemm.ring<4 x [!a, !b], tma>
    ```
  }];
  let parameters = (ins "int":$numStages,
                        ArrayRefParameter<"::mlir::Type">:$tiles,
                        DefaultValuedParameter<"Filler",
                                               "Filler::Threads">:$filler);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool usesTma() const {
      return getFiller() == Filler::Tma || getFiller() == Filler::TmaMulticast;
    }
    ::tilegemm::PackedTiles getStage() const;
  }];
}

def TileGemm_RingFromAlloc : PredOpTrait<"the ring comes from tilegemm.alloc",
    CPred<"$ring.getDefiningOp<AllocOp>() || isInHelper(&$_op)">>;

def TileGemm_Cursor : TileGemm_Type<"Cursor", "cursor"> {
  let summary = "a position in a ring";
  let description = [{ A stage, and the parity of the lap. }];
}

def TileGemm_TensorMap : TileGemm_Type<"TensorMap", "tensor_map"> {
  let summary = "a description of global memory for TMA";
  let description = [{
    It gives the rank of the memory, and the box that one instruction moves.

    ```mlir
    !tilegemm.tensor_map<2, !tilegemm.shared<128x64xf16, contiguous = col,
                                             swizzle = 128>>
    ```
  }];
  let parameters = (ins "int":$rank, "SharedType":$box);
  let assemblyFormat = "`<` $rank `,` qualified($box) `>`";
  let genVerifyDecl = 1;
}

def TileGemm_Matrix : Type<
    And<[AnyStridedMemRef.predicate,
         CPred<"::mlir::tilegemm::isMatrix(::llvm::cast<::mlir::MemRefType>($_self))">]>,
    "strided memref in global memory, of rank 2 or more, with 8- to 64-bit elements",
    "::mlir::MemRefType">;

def TileGemm_Array : AnyTypeOf<[AnyStridedMemRef, AnyRankedTensor], "",
                               "::mlir::ShapedType">;

#endif // TILEGEMM_DIALECT_TILEGEMMTYPES_TD
