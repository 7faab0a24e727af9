// RUN: tg-run %s --stats --arch=sm_80 --sim-sms=2 --sim-clusters=1 --sim-seed=5 2>&1 \
// RUN:   | FileCheck %s --check-prefix=STATS
// RUN: tg-run %s --stats --config=arch=sm_80 -o %t 2>%t.log
// RUN: cat %t.log %t | FileCheck %s --check-prefix=STATS
// STATS: on the simulator (sm_80)
// STATS-DAG: kernel_launches: 1
// STATS-DAG: global_bytes_written: 512

// RUN: not tg-run %s --tuning=%t.missing 2>&1 | FileCheck %s --check-prefix=TUNING
// TUNING: cannot read the tuning file

// RUN: tg-run --help | FileCheck %s --check-prefix=HELP
// HELP: usage: tg-run FILE

// RUN: not tg-run 2>%t
// RUN: not tg-run %s --chek 2>>%t
// RUN: not tg-run %s --device=gpu 2>>%t
// RUN: not tg-run %s --sim-sms=0 2>>%t
// RUN: not tg-run %s --entry 2>>%t
// RUN: not tg-run %s --stats --device=cuda 2>>%t
// RUN: not tg-run %t.missing 2>>%t
// RUN: not tg-run %s --shape=8x8 2>>%t
// RUN: not tg-run %s --shape=8,8 2>>%t
// RUN: not tg-run %s --shape=9x8 --shape=8x16 --shape=8x16 2>>%t
// RUN: not tg-run %s --shape=8x99999999999 --shape=?x? --shape=?x? 2>>%t
// RUN: not tg-run %s --output=a.npy --output=b.npy 2>>%t
// RUN: not tg-run %s --output=%t.missing/c.npy 2>>%t
// RUN: not tg-run %s --config=tile=banana 2>>%t
// RUN: not tg-run %s --shape=8x8 --shape=16x16 --shape=8x16 2>>%t
// RUN: FileCheck %s < %t
// CHECK: tg-run: error: name an MLIR file
// CHECK: unknown option '--chek'
// CHECK: --device takes auto, cuda or sim, not 'gpu'
// CHECK: --sim-sms takes a whole number from 1 to
// CHECK: --entry needs a value
// CHECK: only the simulator has --stats
// CHECK: cannot read '{{.*}}missing': No such file
// CHECK: give one --shape for each tensor or memref argument: @main needs 3, not 1
// CHECK: --shape takes sizes such as 136x200
// CHECK: argument 0: the shape is 9x8, but the function takes 8x?
// CHECK: argument 0: 8x99999999999 of f16 spans more than
// CHECK: give one --output for each result{{.*}} needs 1, not 2
// CHECK: cannot write '{{.*}}c.npy'
// CHECK: error: {{.*}}banana
// CHECK: error:

func.func @main(%a: memref<8x?xf16>, %b: memref<?x16xf16>, %c: memref<8x16xf32>) {
  linalg.matmul ins(%a, %b : memref<8x?xf16>, memref<?x16xf16>) outs(%c : memref<8x16xf32>)
  return
}
