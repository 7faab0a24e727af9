// RUN: tg-opt %s | tg-opt --mlir-print-local-scope | FileCheck %s
// RUN: tg-opt %s | FileCheck %s --check-prefix=ALIAS

// Printed programs name their layouts and tile types once.
// ALIAS-DAG: #layout = #tilegemm.layout<
// ALIAS-DAG: !fragment = !tilegemm.fragment<64x8xf32, #layout>
// ALIAS-DAG: !shared = !tilegemm.shared<
// ALIAS-DAG: !ring = !tilegemm.ring<
// ALIAS-DAG: !tensor_map = !tilegemm.tensor_map<

#sums = #tilegemm.layout<reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1], warp = [4:row*16]>
!sums = !tilegemm.fragment<64x8xf32, #sums>
!tile = !tilegemm.shared<8x64xf16, contiguous = col, swizzle = 128>

// CHECK-LABEL: @fragment
// CHECK-SAME: !tilegemm.fragment<64x8xf32, #tilegemm.layout<reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1], warp = [4:row*16]>>
func.func private @fragment(!sums)

// Equal layouts are one attribute, however their digits were written.
// CHECK-LABEL: @simplified
// CHECK-SAME: <reg = [6:col*1], lane = [8:row*1, 4:*]>
func.func private @simplified(!tilegemm.fragment<8x6xi8,
    #tilegemm.layout<reg = [2:col*1, 1:row*5, 3:col*2], lane = [8:row*1, 2:*, 2:col*0], warp = []>>)

// CHECK-LABEL: @pending
// CHECK-SAME: !tilegemm.pending<!tilegemm.fragment<64x8xf32,
func.func private @pending(!tilegemm.pending<!sums>)

// CHECK-LABEL: @shared
// CHECK-SAME: !tilegemm.shared<3x5xf64>
// CHECK-SAME: !tilegemm.shared<3x5xi8, per_warp>
// CHECK-SAME: !tilegemm.shared<3x5xi8, per_warpgroup>
// CHECK-SAME: !tilegemm.shared<3x5xf8E4M3FN, contiguous = row>
// CHECK-SAME: !tilegemm.shared<8x64xf16, contiguous = col, swizzle = 128>
// CHECK-SAME: !tilegemm.shared<16x128xf32, contiguous = col, padding = 16, per_warp>
func.func private @shared(
    !tilegemm.shared<3x5xf64>, !tilegemm.shared<3x5xi8, per_warp>,
    !tilegemm.shared<3x5xi8, per_warpgroup>,
    !tilegemm.shared<3x5xf8E4M3FN, contiguous = row>, !tile,
    !tilegemm.shared<16x128xf32, per_warp, contiguous = col, padding = 16>)

// CHECK-LABEL: @ring
// CHECK-SAME: !tilegemm.ring<1 x [!tilegemm.shared<3x5xf64>]>
// CHECK-SAME: !tilegemm.ring<2 x [{{[^]]*}}], cp_async>
// CHECK-SAME: !tilegemm.ring<3 x [!tilegemm.shared<{{[^>]*}}>, !tilegemm.shared<{{[^>]*}}>], tma>
// CHECK-SAME: !tilegemm.ring<32 x [{{[^]]*}}], tma_multicast>
// CHECK-SAME: !tilegemm.cursor
func.func private @ring(
    !tilegemm.ring<1 x [!tilegemm.shared<3x5xf64>], threads>,
    !tilegemm.ring<2 x [!tile], cp_async>, !tilegemm.ring<3 x [!tile, !tile], tma>,
    !tilegemm.ring<32 x [!tile], tma_multicast>, !tilegemm.cursor)

// CHECK-LABEL: @tensor_map
// CHECK-SAME: !tilegemm.tensor_map<5, !tilegemm.shared<8x64xf16, contiguous = col, swizzle = 128>>
func.func private @tensor_map(!tilegemm.tensor_map<5, !tile>)

// CHECK-LABEL: @config
// CHECK-SAME: #tilegemm.config<"arch=sm_80 tile=64x64x32 stages=2">
func.func private @config() attributes {
    value = #tilegemm.config<" stages=2,tile=64x64x32  arch=sm_80">}
