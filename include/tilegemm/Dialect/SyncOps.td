//===- SyncOps.td - Rings, roles and barriers --------------*- tablegen -*-===//

#ifndef TILEGEMM_DIALECT_SYNCOPS_TD
#define TILEGEMM_DIALECT_SYNCOPS_TD

include "mlir/IR/RegionKindInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "tilegemm/Dialect/TileGemmEffects.td"
include "tilegemm/Dialect/TileGemmTypes.td"

//===----------------------------------------------------------------------===//
// Rings
//===----------------------------------------------------------------------===//

class TileGemm_RingOp<string mnemonic, list<MemoryEffect> effects,
                      list<Trait> traits = []>
    : TileGemm_Op<mnemonic, traits # [TileGemm_RingFromAlloc]> {
  let arguments = (ins Arg<TileGemm_Ring, "", effects>:$ring,
                       TileGemm_Cursor:$cursor);
  let assemblyFormat = "$ring `[` $cursor `]` attr-dict `:` qualified(type($ring))";
}

class TileGemm_StageOp<string mnemonic, MemoryEffect effect>
    : TileGemm_RingOp<mnemonic, [effect], [
    RangedTypesMatchWith<"the results are the tiles of a stage", "ring", "tiles",
                         "::llvm::cast<RingType>($_self).getTiles()">]> {
  let results = (outs Variadic<TileGemm_Shared>:$tiles);
  let builders = [OpBuilder<(ins "::mlir::Value":$ring, "::mlir::Value":$cursor), [{
    build($_builder, $_state, ::llvm::cast<RingType>(ring.getType()).getTiles(),
          ring, cursor);
  }]>];
}

def TileGemm_CursorOp : TileGemm_Op<"cursor", [Pure]> {
  let summary = "The position at which every ring starts";
  let description = [{
    The first stage of the first lap. A loop carries its cursors as iteration
    arguments, and moves them with `advance`.
  }];
  let results = (outs TileGemm_Cursor:$result);
  let assemblyFormat = "attr-dict";
}

def TileGemm_AcquireOp : TileGemm_StageOp<"acquire", TileGemm_Produces> {
  let summary = "Takes a free stage, to fill it";
  let description = [{
    Each stage goes through `acquire`, `commit`, `wait` and `release`, and each
    of the four ops visits the stages in turn.

    ```mlir
    %in:2 = tilegemm.acquire %ring[%at] : !ring
    tilegemm.copy %a[%m, %k] to %in#0 : memref<?x?xf16> to !a
    tilegemm.copy %b[%k, %n] to %in#1 : memref<?x?xf16> to !b
    tilegemm.commit %ring[%at] : !ring
    %full:2 = tilegemm.wait %ring[%at] : !ring
    // Read %full#0 and %full#1.
    tilegemm.release %ring[%at] : !ring
    %next = tilegemm.advance %ring[%at] : !ring
    ```
  }];
}

def TileGemm_CommitOp : TileGemm_RingOp<"commit", [TileGemm_Produces]> {
  let summary = "Says that all copies to a stage have been issued";
  let description = [{
    It is `cp.async.commit_group` in a `cp_async` ring. In a TMA ring it makes the
    stage's `async_copy` ops count towards its `wait`. Otherwise it only marks
    the order.
  }];
}

def TileGemm_WaitOp : TileGemm_StageOp<"wait", TileGemm_Consumes> {
  let summary = "Takes a stage once it is full, to read it";
  let description = [{
    The tiles may be read until the stage's `release`. In a TMA ring it waits on
    the stage's mbarrier. For the others, `tg-insert-barriers` puts the
    `async_wait` and the `barrier` that are needed in front of it.
  }];
}

def TileGemm_ReleaseOp : TileGemm_RingOp<"release", [TileGemm_Consumes]> {
  let summary = "Says that a stage has been read";
  let description = [{
    The stage may then be acquired again. One that `wgmma` reads is released
    only after the `mma_wait` or `mma_retire` that ends the reading.
  }];
}

def TileGemm_AdvanceOp : TileGemm_RingOp<"advance", [], [Pure]> {
  let summary = "The position after a cursor";
  let description = [{
    After the last stage comes the first one of the next lap.
  }];
  let results = (outs TileGemm_Cursor:$result);
}

def TileGemm_SkipOp : TileGemm_RingOp<"skip", [], [Pure]> {
  let summary = "The position `count` stages after a cursor";
  let description = [{
    It equals `count` times `advance`. A ping-pong group passes over the other
    group's stages with it.
  }];
  let arguments = (ins TileGemm_Ring:$ring, TileGemm_Cursor:$cursor, I32:$count);
  let results = (outs TileGemm_Cursor:$result);
  let assemblyFormat = [{
    $ring `[` $cursor `]` `by` $count attr-dict `:` qualified(type($ring))
  }];
}

def TileGemm_DrainOp : TileGemm_Op<"drain", [TileGemm_RingFromAlloc]> {
  let summary = "Abandons every stage of a ring";
  let description = [{
    A skewed loop fills stages past its end. After this they are all free, and
    the ring may go on from any cursor. A TMA ring cannot be drained.
  }];
  let arguments = (ins
    Arg<TileGemm_Ring, "", [TileGemm_Produces, TileGemm_Consumes]>:$ring);
  let assemblyFormat = "$ring attr-dict `:` qualified(type($ring))";
  let hasVerifier = 1;
}

def TileGemm_CloseOp : TileGemm_RingOp<"close", [TileGemm_Produces]> {
  let summary = "Ends the use of a ring, once its readers are done";
  let description = [{
    The cursor is the one after the last `acquire`, and every stage before it
    must get its `release`. A block that closes a multicast ring has heard from
    all the others, so it needs no cluster barrier before it exits.
  }];
  let hasVerifier = 1;
}

def TileGemm_ClusterSumOp : TileGemm_Op<"cluster_sum", [
    TileGemm_RingFromAlloc, MemoryEffects<[TileGemm_Synchronises]>,
    RangedTypesMatchWith<"the sums have the types of the parts", "parts", "sums",
                         "::mlir::TypeRange($_self)">]> {
  let summary = "Adds up the fragments of a cluster's blocks";
  let description = [{
    Of n blocks, the one of rank w mod n takes the part of warp w. There `owned`
    is true, and the sums are that block's values plus those of the following
    ranks, in turn and wrapping round. Elsewhere they are unspecified.

    The parts travel through the memory of a TMA ring, which grows if it has to.
    Its stages must all be released, and it cannot be used again.

    ```mlir
    %owned, %sum = tilegemm.cluster_sum %part through %ring : (!sum), !ring
    ```
  }];
  let arguments = (ins
    Arg<TileGemm_Ring, "", [TileGemm_Consumes, TileGemm_WritesShared]>:$ring,
    Variadic<TileGemm_Fragment>:$parts);
  let results = (outs I1:$owned, Variadic<TileGemm_Fragment>:$sums);
  let builders = [OpBuilder<(ins "::mlir::Value":$ring, "::mlir::ValueRange":$parts), [{
    build($_builder, $_state, $_builder.getI1Type(), parts.getTypes(), ring, parts);
  }]>];
  let assemblyFormat = [{
    $parts `through` $ring attr-dict `:` `(` type($parts) `)` `,` qualified(type($ring))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Of each thread, for all the parts.
    int64_t getNumRegisters();
  }];
}

def TileGemm_ClusterGatherOp : TileGemm_Op<"cluster_gather", [
    HasParent<"::mlir::gpu::GPUFuncOp">, MemoryEffects<[TileGemm_Synchronises]>]> {
  let summary = "Gives each block an element from each warp of its cluster";
  let description = [{
    The fragment is one row with an element of 32 or 64 bits for each warp. Each
    block's tile gets those rows side by side, in the order of the ranks, and a
    `read` of it then needs no barrier. The tile comes from `alloc`, and is a
    plain row that nothing else writes.

    ```mlir
    tilegemm.cluster_gather %shares to %tile : !fragment to !shared
    ```
  }];
  let arguments = (ins TileGemm_Fragment:$value,
                       Arg<TileGemm_Shared, "", [TileGemm_WritesShared]>:$tile);
  let assemblyFormat = [{
    $value `to` $tile attr-dict `:` qualified(type($value)) `to` qualified(type($tile))
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Roles
//===----------------------------------------------------------------------===//

def TileGemm_SpecializeOp : TileGemm_Op<"specialize", [
    NoTerminator, NoRegionArguments, SingleBlock, RecursiveMemoryEffects,
    HasParent<"::mlir::gpu::GPUFuncOp">]> {
  let summary = "Gives groups of warps different work";
  let description = [{
    Each region is a role, run by its own `warps`, which it numbers from zero.
    With `groups`, that many groups of so many warps each run the role apart.
    With `registers`, each role is padded to whole warpgroups whose threads
    then own that many registers.

    ```mlir
    tilegemm.specialize warps = [8, 1] registers = [232, 40] {
      // Multiply.
    }, {
      // Copy.
    }
    ```
  }];
  let arguments = (ins DenseI32ArrayAttr:$warps,
                       OptionalAttr<DenseI32ArrayAttr>:$groups,
                       OptionalAttr<DenseI32ArrayAttr>:$registers);
  let regions = (region VariadicRegion<SizedRegion<1>>:$roles);
  let assemblyFormat = [{
    `warps` `=` $warps (`groups` `=` $groups^)? (`registers` `=` $registers^)?
    attr-dict-with-keyword $roles
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// For the number of roles, this is the size of the block.
    int getFirstWarp(unsigned role);
    int getNumGroups(unsigned role) { return getGroups() ? (*getGroups())[role] : 1; }
    /// Each group has two named barriers: its own, and one for its turns.
    int getFirstBarrier(unsigned role);
  }];
}

def TileGemm_GroupIdOp : TileGemm_Op<"group_id", [NoMemoryEffect]> {
  let summary = "Which of its role's groups a warp is in";
  let description = [{
    Groups count from zero. The role must have several.
  }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

class TileGemm_TurnOp<string mnemonic> : TileGemm_Op<mnemonic, [
    MemoryEffects<[TileGemm_Synchronises, TileGemm_UsesTensorCores]>]> {
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def TileGemm_TakeTurnOp : TileGemm_TurnOp<"take_turn"> {
  let summary = "Waits until the role's previous group has passed the turn on";
  let description = [{
    What lies between it and the next `pass_turn` runs in one group at a time.
    The role must have several groups.
  }];
}

def TileGemm_PassTurnOp : TileGemm_TurnOp<"pass_turn"> {
  let summary = "Lets the role's next group take its turn";
  let description = [{
    The first group follows the last, which therefore starts with a `pass_turn`.
  }];
}

def TileGemm_TakeLeadOp : TileGemm_TurnOp<"take_lead"> {
  let summary = "Waits until the previous warpgroup has passed the lead on";
  let description = [{
    The first warpgroup of a block or role does not wait.
  }];
}

def TileGemm_PassLeadOp : TileGemm_TurnOp<"pass_lead"> {
  let summary = "Lets the next warpgroup take the lead";
  let description = [{
    The last warpgroup of a block or role does nothing. The others may not pass
    the lead again before it has been taken.
  }];
}

//===----------------------------------------------------------------------===//
// What tg-insert-barriers places
//===----------------------------------------------------------------------===//

class TileGemm_FenceOp<string mnemonic> : TileGemm_Op<mnemonic, [
    MemoryEffects<[TileGemm_Synchronises, TileGemm_WritesShared]>]>;

def TileGemm_BarrierOp : TileGemm_FenceOp<"barrier"> {
  let summary = "Waits for the other threads of a scope";
  let description = [{
    It orders their accesses to shared memory. In a role, `block` means the
    role. A `relaxed` barrier, which only a cluster can have, orders just the
    initialisation of rings.
  }];
  let arguments = (ins TileGemm_ScopeAttr:$scope, UnitAttr:$relaxed);
  let assemblyFormat = "$scope (`relaxed` $relaxed^)? attr-dict";
  let hasVerifier = 1;
}

def TileGemm_ProxyFenceOp : TileGemm_FenceOp<"proxy_fence"> {
  let summary = "Shows a thread's writes to shared memory to TMA and wgmma";
  let description = [{
    They reach shared memory by another path than threads do. Each writer runs
    this fence before the barrier that signals its writes.
  }];
  let assemblyFormat = "attr-dict";
}

def TileGemm_AsyncWaitOp : TileGemm_FenceOp<"async_wait"> {
  let summary = "Waits for a thread's cp.async, but for the last `keep` commits";
  let description = [{
    It covers only the thread's own copies. To see those of the others, a
    `barrier` must follow.
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$keep);
  let assemblyFormat = "`keep` $keep attr-dict";
}

def TileGemm_TmaStoreWaitOp : TileGemm_FenceOp<"tma_store_wait"> {
  let summary = "Waits until all but the last `keep` TMA stores have read their tiles";
  let description = [{
    Those tiles may then be written again. Their data need not have reached
    global memory yet.
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$keep);
  let assemblyFormat = "`keep` $keep attr-dict";
}

def TileGemm_GridWaitOp : TileGemm_Op<"grid_wait", [
    MemoryEffects<[TileGemm_Synchronises, MemWrite]>]> {
  let summary = "Waits for the previous kernel in the stream";
  let description = [{
    A kernel with this op is launched as a dependent, so whatever comes before
    it overlaps the previous kernel. Each thread must pass one before it accesses
    global memory, and some thread must pass one in any case.
  }];
  let assemblyFormat = "attr-dict";
}

def TileGemm_GridSignalOp : TileGemm_Op<"grid_signal", [
    MemoryEffects<[TileGemm_Hints]>]> {
  let summary = "Lets the next kernel in the stream start, up to its `grid_wait`";
  let description = [{
    It publishes no data: that kernel's `grid_wait` still waits for this one to
    end.
  }];
  let assemblyFormat = "attr-dict";
}

#endif // TILEGEMM_DIALECT_SYNCOPS_TD
