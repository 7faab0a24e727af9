"""The tile program that takes activations to fp8, with a scale for each 1 x 128."""

from collections.abc import Mapping

from ._product import COLUMN, find_unit_dim
from ._views import VECTOR_BYTES, View, divide_up, round_up

BLOCK = 128
_ROWS = 32


def view_quantized(x: View, depth: int) -> tuple[View, View]:
    """The codes, `depth` to a row, and their scales. M is contiguous there, as TMA needs."""
    rows = x.shape[0]
    scales = View("float32", (rows, divide_up(depth, BLOCK)), (1, round_up(max(rows, 1), 4)))
    return View("float8_e4m3fn", (rows, depth), (max(depth, VECTOR_BYTES), 1)), scales


def write_quantizer(x: View, x_type: str, types: Mapping[str, str]) -> str:
    """`types` has those of the gemm's operands."""
    half = x.element.mlir
    bits = x.phase | x.element.size * (x.strides[0] | x.shape[1])
    is_aligned = find_unit_dim(x) == COLUMN and bits % VECTOR_BYTES == 0
    return f"""\
#tile = #tilegemm.layout<reg = [8:col*1, 4:row*8], lane = [16:col*8, 2:row*1], warp = [4:row*2]>
#column = #tilegemm.layout<reg = [4:row*8], lane = [16:*, 2:row*1], warp = [4:row*2]>
!given = !tilegemm.fragment<{_ROWS}x{BLOCK}x{half}, #tile>
!wide = !tilegemm.fragment<{_ROWS}x{BLOCK}xf32, #tile>
!codes = !tilegemm.fragment<{_ROWS}x{BLOCK}xf8E4M3FN, #tile>
!column = !tilegemm.fragment<{_ROWS}x1xf32, #column>
gpu.module @quantize {{
  gpu.func @quantize(%x: {x_type}, %codes: {types["a"]}, %scales: {types["blocks_a"]}) kernel
      attributes {{known_block_size = array<i32: 128, 1, 1>, tilegemm.final_stores,
                  tilegemm.config = #tilegemm.config<"fast_math=off">}} {{
    %rows = arith.constant {_ROWS} : i32
    %columns = arith.constant {BLOCK} : i32
    %c1 = arith.constant 1 : index
    %wide_index = gpu.block_id x
    %wide_count = memref.dim %scales, %c1 : {types["blocks_a"]}
    %index = arith.index_cast %wide_index : index to i32
    %count = arith.index_cast %wide_count : index to i32
    %block = arith.remui %index, %count : i32
    %strip = arith.divui %index, %count : i32
    %m = arith.muli %strip, %rows : i32
    %k = arith.muli %block, %columns : i32
    %given = tilegemm.load %x[%m, %k] {{alignment = {VECTOR_BYTES if is_aligned else 1}}}
        : {x_type} -> !given
    %wide, %sizes = tilegemm.map %given : !given -> !wide, !wide {{
    ^bb0(%element: {half}):
      %number = arith.extf %element : {half} to f32
      %size = math.absf %number : f32
      tilegemm.yield %number, %size : f32, f32
    }}
    %largest = tilegemm.reduce %sizes : !wide -> !column {{
    ^bb0(%one: f32, %other: f32):
      %larger = arith.maximumf %one, %other : f32
      tilegemm.yield %larger : f32
    }}
    %own = tilegemm.map %largest : !column -> !column {{
    ^bb0(%size: f32):
      %range = arith.constant 448.0 : f32
      %least = arith.constant 0x00800000 : f32
      %ratio = arith.divf %size, %range : f32
      %scale = arith.maximumf %ratio, %least : f32
      tilegemm.yield %scale : f32
    }}
    %each = tilegemm.broadcast %own : !column -> !wide
    %narrow = tilegemm.map %wide, %each : !wide, !wide -> !codes {{
    ^bb0(%number: f32, %scale: f32):
      %ratio = arith.divf %number, %scale : f32
      %code = arith.truncf %ratio : f32 to f8E4M3FN
      tilegemm.yield %code : f8E4M3FN
    }}
    tilegemm.store %narrow to %codes[%m, %k] {{alignment = 16}} : !codes to {types["a"]}
    tilegemm.store %own to %scales[%m, %block] : !column to {types["blocks_a"]}
    gpu.return
  }}
}}
"""


def write_quantization(x_type: str, types: Mapping[str, str]) -> str:
    """The host's ops that make %a and %blocks_a of %x, as `view_quantized` lays them out."""
    codes, scales = types["a"], types["blocks_a"]
    return f"""%c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant {VECTOR_BYTES} : index
  %rows = arith.constant {_ROWS} : index
  %columns = arith.constant {BLOCK} : index
  %m = memref.dim %x, %c0 : {x_type}
  %k = memref.dim %x, %c1 : {x_type}
  %vectors = arith.ceildivui %k, %c16 : index
  %depth = arith.muli %vectors, %c16 : index
  %quads = arith.ceildivui %m, %c4 : index
  %pitch = arith.muli %quads, %c4 : index
  %blocks = arith.ceildivui %k, %columns : index
  %codes = memref.alloc(%m, %depth) : memref<?x?xf8E4M3FN>
  %scales = memref.alloc(%blocks, %pitch) : memref<?x?xf32>
  %a = memref.cast %codes : memref<?x?xf8E4M3FN> to {codes}
  %blocks_a = memref.reinterpret_cast %scales to offset: [%c0], sizes: [%m, %blocks],
      strides: [1, %pitch] : memref<?x?xf32> to {scales}
  %strips = arith.ceildivui %m, %rows : index
  %tiles = arith.muli %strips, %blocks : index
  tilegemm.launch @quantize::@quantize blocks(%tiles)
      args(%x, %a, %blocks_a : {x_type}, {codes}, {scales})
  """
