//===- Passes.td - The passes within the dialect -----------*- tablegen -*-===//

#ifndef TILEGEMM_TRANSFORMS_PASSES_TD
#define TILEGEMM_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def InlineHelpersPass : Pass<"tg-inline-helpers", "::mlir::ModuleOp"> {
  let summary = "Inline the functions that tile programs call";
  let description = [{
    A helper is a `func.func` in the kernel's `gpu.module`, of one block and
    without recursion. It may take and return fragments, tiles, rings and
    cursors. Its ops are verified against each kernel that calls it.
  }];
}

def SelectConfigPass : Pass<"tg-select-config", "::mlir::ModuleOp"> {
  let summary = "Choose a config for each product, and guard what it assumes";
  let description = [{
    Every heuristic ends here; later passes obey the config. Where alignment is
    known only at run time, a product becomes a choice among variants, from one
    for aligned operands to one for any. Forced settings remove the variants
    that contradict them, and operands that fit none fail an assertion.

    Configs depend on strides, so a product that is still on tensors first moves
    to memrefs. It reads through `bufferization.to_buffer`, and each result is a
    `memref.alloc` behind a `bufferization.to_tensor`.

    Where the options and the config of a product or a kernel force the same
    key, the options win. `--remarks-filter=tilegemm` explains each choice.
  }];
  let options = [
    Option<"arch", "arch", "std::string", [{""}],
           "The target GPU; sm_90a unless this or the config says otherwise">,
    Option<"config", "config", "std::string", [{""}],
           "Settings to force, such as 'tile=128x128x64 stages=3'">,
    Option<"tuning", "tuning", "std::string", [{""}],
           "A file of measured configs, which come before the cost model">];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::tilegemm::TileGemmDialect"];
}

def TilePass : Pass<"tg-tile", "::mlir::ModuleOp"> {
  let summary = "Turn each gemm and rows into a tile program and its launch";
  let description = [{
    The kernel is one plain K loop, with no skew, roles or barriers. Products
    that give the same kernel share it. `pad` puts a kernel before it that
    copies an operand to aligned rows, and `split` or `stream_k` one after it
    that sums the partial results. With `reduce=cluster`, a `cluster_sum` does
    that instead.

    Each `rows` becomes a tile program too. A row that fits in registers is read
    once, and a longer one once for each reduction that needs the one before. A
    few long rows are shared out among blocks, and a second kernel combines their
    parts. Where only the run knows the alignment or a row's length, the host
    chooses among kernels.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::gpu::GPUDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"];
}

def LowerCopiesPass : Pass<"tg-lower-copies", "::mlir::ModuleOp"> {
  let summary = "Choose the mechanism and the threads of each copy";
  let description = [{
    By the kernel's `copy` setting, a `copy` becomes a `load` and a `write`, an
    `async_copy`, or a `tma_load` with a tensor map that the launch passes in.
    Rings get the config's `stages`, and tiles without a layout get one. With
    `trim`, a `tma_load` in a loop leaves out the rows past an edge once every
    stage holds their zeros. A ring that is filled just once gets one stage.

    Nothing orders TMA with threads' stores. So where the kernel may write what
    a copy reads, its ring goes through registers, and a remark names the write.

    It is an error if a ring's ops are out of turn, whichever way its branches
    go. A loop counts as long unless its bounds show otherwise.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::memref::MemRefDialect", "::mlir::tilegemm::TileGemmDialect"];
}

def ApproximateMathPass : Pass<"tg-approximate-math"> {
  let summary = "Use the hardware's fast functions for results of 16 bits";
  let description = [{
    In the region of a `map`, `a / (1 + exp(x))`, `1 + tanh(x)`, `1 + erf(x)` and
    `tanh` become a few instructions without branches, and a division by a
    `broadcast` value a multiplication, if that moves no result by more than one
    ulp. In a `rows` that has its config, so does an `exp` that is summed, as a
    softmax's is. With `fast_math=off` they stay as they are.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect"];
}

def ReduceAcrossWarpsPass : Pass<"tg-reduce-across-warps"> {
  let summary = "Send a reduction that spans warps through shared memory";
  let description = [{
    It becomes a `reduce` within each warp, a `write` and a `read` of a small
    tile, and a `reduce` in registers.
  }];
}

def RepackPass : Pass<"tg-repack"> {
  let summary = "Reorder registers so that shared memory is accessed widely";
  let description = [{
    Where a fragment's registers run along one dimension and the tile that it
    is written to or read from along the other, a `repack` transposes each
    thread's block. With `repack=off` the elements go one by one.
  }];
}

def PipelinePass : Pass<"tg-pipeline"> {
  let summary = "Overlap the copies of later tiles with the math on this one";
  let description = [{
    Skews each loop over rings so that every warp both copies and computes. An
    `scf.while` that counts becomes an `scf.for` first.

    Each iteration must take one stage of each ring through its four steps, and
    neither write global memory nor hold barriers. What fills the stages may
    branch and read global memory, but not use a value that the loop carries.
    Otherwise a remark names the op in the way.

    Copies run past the loop's end if an edge masks them and the kernel does not
    write their matrix. If not, they repeat the first iteration there.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::scf::SCFDialect"];
}

def SpecializeWarpsPass : Pass<"tg-specialize-warps"> {
  let summary = "Split a TMA kernel into consumers and a producer warp";
  let description = [{
    The producer gets the ops that fill rings, and the consumers keep all
    others. The producer repeats what its ops depend on, which may read only
    arguments that the kernel does not write. Otherwise a remark names the op in
    the way.

    With `pingpong=on`, two groups of consumers take alternate tiles, so that
    one's epilogue hides behind the other's math. It is an error if they use a
    thread's index, or keep a value in shared memory from tile to tile. Unless the
    kernel has `tilegemm.final_stores`, each group waits for the other's stores,
    and a remark says so.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::ub::UBDialect"];
}

def PrefetchPass : Pass<"tg-prefetch"> {
  let summary = "Bring a kernel's first tiles into L2 while its predecessor ends";
  let description = [{
    With `l2_prefetch=on`, the kernel starts with a `tma_prefetch` for each
    `tma_load` of the ring's first lap that fills one of a stage's largest tiles.
    It leaves out those whose indices need more than loop counters and pure ops.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::scf::SCFDialect"];
}

def OverlapMmaPass : Pass<"tg-overlap-mma"> {
  let summary = "Keep one k tile of wgmma in flight";
  let description = [{
    Accumulators stay pending for the whole loop, and each iteration releases
    the stage of the one before.

    It applies where a loop's `wgmma` ops read one TMA ring, and only the next
    iteration uses their sums. The ring must have a stage to spare, or a remark
    names the op that would wait for it.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::scf::SCFDialect"];
}

def StaggerPass : Pass<"tg-stagger"> {
  let summary = "Let a role's warpgroups end their K loop one after another";
  let description = [{
    With `stagger=on`, each warpgroup multiplies the last few k tiles alone, so
    that its epilogue runs beside the next one's math. It applies to the loops
    of `tg-overlap-mma`, where they take the ring round, and nothing else in
    them makes warpgroups wait for each other.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::scf::SCFDialect"];
}

def InsertBarriersPass : Pass<"tg-insert-barriers"> {
  let summary = "Place the waits, fences and barriers that shared memory needs";
  let description = [{
    They follow from what the ops read and write, and from how many stages of
    each ring are in use. For a dependent launch, each role also gets a
    `grid_wait`, as late as it can.
  }];
}

def AllocateSharedPass : Pass<"tg-allocate-shared"> {
  let summary = "Give each tile, ring and mbarrier its place in shared memory";
  let description = [{
    Allocations are packed from the strictest alignment down, and the mbarriers
    come last. More than the target has for a block is an error.
  }];
}

#endif // TILEGEMM_TRANSFORMS_PASSES_TD
