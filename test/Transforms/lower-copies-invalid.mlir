// RUN: tg-opt %s --tg-lower-copies --split-input-file --verify-diagnostics

!tile = !tilegemm.shared<8x64xf16>
!ring = !tilegemm.ring<1 x [!tile]>
!matrix = memref<?x?xf16>
gpu.module @kernels {
  gpu.func @k(%a: memref<8x64xf16>, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #tilegemm.config<"copy=tma">} {
    %view = memref.cast %a : memref<8x64xf16> to !matrix
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{cannot use copy=tma: its memref is not an argument of the kernel}}
    tilegemm.copy %view[%i, %i] to %empty : !matrix to !tile
    tilegemm.commit %ring[%at] : !ring
    %full = tilegemm.wait %ring[%at] : !ring
    gpu.return
  }
}

// -----

!tile = !tilegemm.shared<8x64xf16>
!ring = !tilegemm.ring<1 x [!tile]>
!matrix = memref<?x?x?x?x?x?xf16>
gpu.module @kernels {
  gpu.func @k(%a: !matrix, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #tilegemm.config<"copy=tma">} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{cannot use copy=tma: its memref has more than 5 dimensions}}
    tilegemm.copy %a[%i, %i, %i, %i, %i, %i] to %empty : !matrix to !tile
    tilegemm.commit %ring[%at] : !ring
    %full = tilegemm.wait %ring[%at] : !ring
    gpu.return
  }
}

// -----

!tile = !tilegemm.shared<8x64xf16, contiguous = row>
!ring = !tilegemm.ring<1 x [!tile]>
!matrix = memref<?x?xf16>
gpu.module @kernels {
  gpu.func @k(%a: !matrix, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #tilegemm.config<"copy=tma">} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{its memref and its tile are not contiguous along one dimension}}
    tilegemm.copy %a[%i, %i] to %empty : !matrix to !tile
    tilegemm.commit %ring[%at] : !ring
    %full = tilegemm.wait %ring[%at] : !ring
    gpu.return
  }
}

// -----

!tile = !tilegemm.shared<8x64xf16>
!ring = !tilegemm.ring<1 x [!tile]>
!matrix = memref<?x68xf16>
gpu.module @kernels {
  gpu.func @k(%a: !matrix, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #tilegemm.config<"copy=tma">} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{its memref's rows are not aligned to 16 bytes}}
    tilegemm.copy %a[%i, %i] to %empty : !matrix to !tile
    tilegemm.commit %ring[%at] : !ring
    %full = tilegemm.wait %ring[%at] : !ring
    gpu.return
  }
}

// -----

!tile = !tilegemm.shared<8x64xf16, contiguous = col, padding = 16>
!ring = !tilegemm.ring<1 x [!tile]>
!matrix = memref<?x?xf16>
gpu.module @kernels {
  gpu.func @k(%a: !matrix, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #tilegemm.config<"copy=tma">} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{its tile is padded, or does not divide into boxes}}
    tilegemm.copy %a[%i, %i] to %empty : !matrix to !tile
    tilegemm.commit %ring[%at] : !ring
    %full = tilegemm.wait %ring[%at] : !ring
    gpu.return
  }
}

// -----

!tile = !tilegemm.shared<8x64xf16>
!ring = !tilegemm.ring<1 x [!tile]>
!matrix = memref<?x?xf16>
gpu.module @kernels {
  gpu.func @k(%a: !matrix, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>,
      tilegemm.config = #tilegemm.config<"copy=cp_async">} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{would copy 2 bytes at a time, but cp.async takes at least 4}}
    tilegemm.copy %a[%i, %i] to %empty : !matrix to !tile
    tilegemm.commit %ring[%at] : !ring
    %full = tilegemm.wait %ring[%at] : !ring
    gpu.return
  }
}

// -----

// Odd sizes leave all the work to one thread.
!tile = !tilegemm.shared<255x255xf16>
!ring = !tilegemm.ring<1 x [!tile]>
!matrix = memref<?x?xf16>
gpu.module @kernels {
  gpu.func @k(%a: !matrix, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>,
      tilegemm.config = #tilegemm.config<"copy=registers">} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{a thread would hold 65025 elements, but the limit is 1024}}
    tilegemm.copy %a[%i, %i] to %empty : !matrix to !tile
    tilegemm.commit %ring[%at] : !ring
    %full = tilegemm.wait %ring[%at] : !ring
    gpu.return
  }
}

// -----

!tile = !tilegemm.shared<8x64xf16>
gpu.module @kernels {
  gpu.func @k(%which: i1) attributes {known_block_size = array<i32: 32, 1, 1>} {
    %first = tilegemm.alloc : !tile
    %second = tilegemm.alloc : !tile
    // expected-error @below {{takes a shared tile that has no layout yet; give its type one}}
    %either = arith.select %which, %first, %second : !tile
    gpu.return
  }
}

// -----

!pending = !tilegemm.pending<!tilegemm.fragment<64x64xf32, #tilegemm.layout<
    reg = [2:col*1, 2:row*8, 8:col*8], lane = [4:col*2, 8:row*1], warp = [4:row*16]>>>
!a = !tilegemm.shared<64x32xf32, contiguous = col, swizzle = 128>
!b = !tilegemm.shared<32x64xf32, contiguous = row, swizzle = 128>
!ring = !tilegemm.ring<1 x [!a]>
gpu.module @kernels {
  gpu.func @k(%a: memref<?x?xf32>, %b: !b, %sums: !pending, %i: i32) attributes {
      known_block_size = array<i32: 128, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{feeds f32 to wgmma, so it needs copy=tma to round it to tf32}}
    tilegemm.copy %a[%i, %i] to %empty : memref<?x?xf32> to !a
    tilegemm.commit %ring[%at] : !ring
    %full = tilegemm.wait %ring[%at] : !ring
    %running = tilegemm.mma wgmma %full, %b, %sums : !a, !b, !pending
    gpu.return
  }
}

// -----

!tile = !tilegemm.shared<8x64xf16>
!ring = !tilegemm.ring<1 x [!tile]>
!matrix = memref<?x?xf16>
gpu.module @kernels {
  gpu.func @k(%a: !matrix, %b: !matrix, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #tilegemm.config<"copy=tma">} {
    %ring = tilegemm.alloc : !ring
    cf.br ^next(%b : !matrix)
  ^next(%passed: !matrix):
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{cannot use copy=tma: its memref is not an argument of the kernel}}
    tilegemm.copy %passed[%i, %i] to %empty : !matrix to !tile
    tilegemm.commit %ring[%at] : !ring
    %full = tilegemm.wait %ring[%at] : !ring
    gpu.return
  }
}
