"""The programs around an expert layer's products: one sorts the tokens, one adds up the results.

A pair is a token and one of its choices. Neither program uses atomics, so both repeat their bits.
"""

from ._views import VECTOR_BYTES, Element

MAX_CHOICES = 256
_WARPS = 8
_LEAST_CHUNK, _MOST_CHUNKS = 512, 256
_LOADS_IN_FLIGHT = 8
_VECTOR = "memref<?xi32>"
_TABLE = "memref<?x?xi32>"


def _write_scan() -> str:
    """Gives the sum over the lanes up to this one, and that over all."""
    steps = "".join(
        f"""
    %by{i} = arith.constant {1 << i} : i32
    %other{i}, %valid{i} = gpu.shuffle up %sum{i}, %by{i}, %width : i32
    %more{i} = arith.addi %sum{i}, %other{i} : i32
    %sum{i + 1} = arith.select %valid{i}, %more{i}, %sum{i} : i32"""
        for i in range(5)
    )
    return f"""func.func private @scan(%sum0: i32) -> (i32, i32) {{
    %width = arith.constant 32 : i32
    %last = arith.constant 31 : i32{steps}
    %total, %valid = gpu.shuffle idx %sum5, %last, %width : i32
    return %sum5, %total : i32, i32
  }}"""


def _write_start(name: str, choices: str, integer: str, more: str) -> str:
    """A warp takes the `%expert` of one `%chunk` of pairs, and counts those `%below` and `%at` it.

    All that are skipped count as one more expert.
    """
    return f"""\
  func.func private @read(%choices: {choices}, %pair: index, %experts: index) -> index {{
    %given = memref.load %choices[%pair] : {choices}
    %wide = arith.index_castui %given : {integer} to index
    %expert = arith.minui %wide, %experts : index
    return %expert : index
  }}
  {_write_scan()}
  gpu.func @{name}(%choices: {choices}, %table: {_TABLE}, %experts: index, %size: index{more})
      kernel attributes {{known_block_size = array<i32: {32 * _WARPS}, 1, 1>}} {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %lanes = arith.constant 32 : index
    %warps = arith.constant {_WARPS} : index
    %zero = arith.constant 0 : i32
    %thread = gpu.thread_id x
    %chunk = gpu.block_id y
    %block = gpu.block_id x
    %lane = arith.remui %thread, %lanes : index
    %warp = arith.divui %thread, %lanes : index
    %base = arith.muli %block, %warps : index
    %expert = arith.addi %base, %warp : index
    %pairs = memref.dim %choices, %c0 : {choices}
    %start = arith.muli %chunk, %size : index
    %limit = arith.addi %start, %size : index
    %first = arith.addi %start, %lane : index
    %end = arith.minui %limit, %pairs : index
    %below, %at = scf.for %pair = %first to %end step %lanes
        iter_args(%lower = %zero, %equal = %zero) -> (i32, i32) {{
      %chosen = func.call @read(%choices, %pair, %experts) : ({choices}, index, index) -> index
      %is_lower = arith.cmpi ult, %chosen, %expert : index
      %is_equal = arith.cmpi eq, %chosen, %expert : index
      %one_lower = arith.extui %is_lower : i1 to i32
      %one_equal = arith.extui %is_equal : i1 to i32
      %next_lower = arith.addi %lower, %one_lower : i32
      %next_equal = arith.addi %equal, %one_equal : i32
      scf.yield %next_lower, %next_equal : i32, i32
    }}
    %is_leader = arith.cmpi eq, %lane, %c0 : index"""


def write_router(integer: str) -> str:
    """From each pair's expert to the groups' ends, each pair's row, and each row's token.

    A pair that is skipped has the row -1, and a row past the last end has the token -1.
    """
    choices = f"memref<?x{integer}>"
    results = f"%ends: {_VECTOR}, %rows: {_VECTOR}, %tokens: {_VECTOR}"
    shared = f"{choices}, {_TABLE}, index, index"
    return f"""\
// table[e, c] is how many pairs of chunk c chose an expert below e.
gpu.module @count_choices {{
  {_write_start("count_choices", choices, integer, "")}
    %unused, %total = func.call @scan(%below) : (i32) -> (i32, i32)
    scf.if %is_leader {{
      memref.store %total, %table[%expert, %chunk] : {_TABLE}
    }}
    gpu.return
  }}
}}
gpu.module @route {{
  {_write_start("route", choices, integer, f", %top: i32, {results}")}
    %none = arith.constant -1 : i32
    %one = arith.constant 1 : i32
    %chunks = memref.dim %table, %c1 : {_TABLE}
    %is_expert = arith.cmpi ult, %expert, %experts : index
    %own = arith.minui %expert, %experts : index
    %next = arith.addi %own, %c1 : index
    %before = scf.for %other = %lane to %chunks step %lanes iter_args(%sum = %below) -> i32 {{
      %is_other = arith.cmpi ne, %other, %chunk : index
      %new = scf.if %is_other -> i32 {{
        %is_earlier = arith.cmpi ult, %other, %chunk : index
        %bound = arith.select %is_earlier, %next, %own : index
        %count = memref.load %table[%bound, %other] : {_TABLE}
        %more = arith.addi %sum, %count : i32
        scf.yield %more : i32
      }} else {{
        scf.yield %sum : i32
      }}
      scf.yield %new : i32
    }}
    %unused, %of_warp = func.call @scan(%before) : (i32) -> (i32, i32)
    %so_far, %in_chunk = func.call @scan(%at) : (i32) -> (i32, i32)
    %earlier = arith.subi %so_far, %at : i32
    %of_lane = arith.addi %of_warp, %earlier : i32
    scf.for %pair = %first to %end step %lanes iter_args(%row = %of_lane) -> i32 {{
      %chosen = func.call @read(%choices, %pair, %experts) : ({choices}, index, index) -> index
      %is_equal = arith.cmpi eq, %chosen, %expert : index
      %new = scf.if %is_equal -> i32 {{
        %number = arith.index_cast %pair : index to i32
        %token = arith.divui %number, %top : i32
        %kept_token = arith.select %is_expert, %token, %none : i32
        %kept_row = arith.select %is_expert, %row, %none : i32
        %place = arith.index_castui %row : i32 to index
        memref.store %kept_token, %tokens[%place] : {_VECTOR}
        memref.store %kept_row, %rows[%pair] : {_VECTOR}
        %more = arith.addi %row, %one : i32
        scf.yield %more : i32
      }} else {{
        scf.yield %row : i32
      }}
      scf.yield %new : i32
    }}
    %is_last = arith.cmpi eq, %end, %pairs : index
    %has_end = arith.andi %is_last, %is_expert : i1
    %writes = arith.andi %has_end, %is_leader : i1
    scf.if %writes {{
      %of_group = arith.addi %of_warp, %in_chunk : i32
      memref.store %of_group, %ends[%expert] : {_VECTOR}
    }}
    gpu.return
  }}
}}
func.func @sort_pairs(%choices: {choices}, %top: i32, {results}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %warps = arith.constant {_WARPS} : index
  %least = arith.constant {_LEAST_CHUNK} : index
  %most = arith.constant {_MOST_CHUNKS} : index
  %pairs = memref.dim %choices, %c0 : {choices}
  %experts = memref.dim %ends, %c0 : {_VECTOR}
  %share = arith.ceildivui %pairs, %most : index
  %size = arith.maxui %share, %least : index
  %chunks = arith.ceildivui %pairs, %size : index
  %bounds = arith.addi %experts, %c2 : index
  %blocks = arith.ceildivui %bounds, %warps : index
  %height = arith.muli %blocks, %warps : index
  %table = memref.alloc(%height, %chunks) : {_TABLE}
  %has_several = arith.cmpi ugt, %chunks, %c1 : index
  scf.if %has_several {{
    tilegemm.launch @count_choices::@count_choices blocks(%blocks, %chunks)
        args(%choices, %table, %experts, %size : {shared})
  }}
  tilegemm.launch @route::@route blocks(%blocks, %chunks)
      args(%choices, %table, %experts, %size, %top, %ends, %rows, %tokens
           : {shared}, i32, {_VECTOR}, {_VECTOR}, {_VECTOR})
  return
}}
"""


def _convert(name: str, op: str, types: tuple[str, str]) -> str:
    """Makes `name`_as of `name`."""
    source, result = types
    op = "bitcast" if source == result else op
    return f"{name}_as = arith.{op} {name} : {source} to {result}"


def write_combiner(element: Element, weight: Element, top: int, is_aligned: bool) -> str:
    """out[t] is the sum over j of weights[t, j] * y[rows[t, j]], but for rows of -1."""
    value, width = element.mlir, VECTOR_BYTES // element.size
    matrix, columns = f"memref<?x?x{value}>", 32 * width
    rows, weights = f"memref<?x{top}xi32>", f"memref<?x{top}x{weight.mlir}>"
    view = f"memref<?x?x{value}, strided<[?, 1]>>"
    alignment = f"{{alignment = {VECTOR_BYTES if is_aligned else 1}}}"

    def load(j: int) -> str:
        places = f"memref<?xi32, strided<[{top}], offset: {j}>>"
        return f"""
    %j{j} = arith.constant {j} : i32
    %places{j} = memref.subview %rows[0, {j}] [%tokens, 1] [1, 1] : {rows} to {places}
    %view{j} = tilegemm.pick %y[%places{j}] dim = 0 : {matrix}[{places}] -> {view}
    %part{j} = tilegemm.load %view{j}[%t, %n] {alignment} : {view} -> !values
    %row{j} = tilegemm.load %rows[%t, %j{j}] : {rows} -> !row
    %weight{j} = tilegemm.load %weights[%t, %j{j}] : {weights} -> !weight"""

    def add(j: int) -> str:
        return f"""
    %factor{j} = tilegemm.map %weight{j}, %row{j} : !weight, !row -> !factor {{
    ^bb0(%weight: {weight.mlir}, %row: i32):
      %none = arith.constant -1 : i32
      %nothing = arith.constant 0.0 : f32
      %is_skipped = arith.cmpi eq, %row, %none : i32
      {_convert("%weight", "extf", (weight.mlir, "f32"))}
      %factor = arith.select %is_skipped, %nothing, %weight_as : f32
      tilegemm.yield %factor : f32
    }}
    %factors{j} = tilegemm.broadcast %factor{j} : !factor -> !sums
    %sums{j + 1} = tilegemm.map %part{j}, %factors{j}, %sums{j} : !values, !sums, !sums -> !sums {{
    ^bb0(%part: {value}, %factor: f32, %sum: f32):
      {_convert("%part", "extf", (value, "f32"))}
      %more = math.fma %part_as, %factor, %sum : f32
      tilegemm.yield %more : f32
    }}"""

    steps = "".join(
        step(j)
        for first in range(0, top, _LOADS_IN_FLIGHT)
        for step in (load, add)
        for j in range(first, min(first + _LOADS_IN_FLIGHT, top))
    )
    parameters = f"%y: {matrix}, %rows: {rows}, %weights: {weights}, %out: {matrix}"
    return f"""\
#tile = #tilegemm.layout<reg = [{width}:col*1], lane = [32:col*{width}], warp = [4:row*1]>
#column = #tilegemm.layout<reg = [], lane = [32:*], warp = [4:row*1]>
!values = !tilegemm.fragment<4x{columns}x{value}, #tile>
!sums = !tilegemm.fragment<4x{columns}xf32, #tile>
!row = !tilegemm.fragment<4x1xi32, #column>
!weight = !tilegemm.fragment<4x1x{weight.mlir}, #column>
!factor = !tilegemm.fragment<4x1xf32, #column>
gpu.module @combine {{
  gpu.func @combine({parameters}, %strips: i32) kernel
      attributes {{known_block_size = array<i32: 128, 1, 1>, tilegemm.final_stores}} {{
    %c0 = arith.constant 0 : index
    %height = arith.constant 4 : i32
    %columns = arith.constant {columns} : i32
    %zero = arith.constant 0.0 : f32
    %tokens = memref.dim %rows, %c0 : {rows}
    %block = gpu.block_id x
    %index = arith.index_cast %block : index to i32
    %band = arith.divui %index, %strips : i32
    %strip = arith.remui %index, %strips : i32
    %t = arith.muli %band, %height : i32
    %n = arith.muli %strip, %columns : i32
    %sums0 = tilegemm.fill %zero : !sums{steps}
    %rounded = tilegemm.map %sums{top} : !sums -> !values {{
    ^bb0(%sum: f32):
      {_convert("%sum", "truncf", ("f32", value))}
      tilegemm.yield %sum_as : {value}
    }}
    tilegemm.store %rounded to %out[%t, %n] {alignment} : !values to {matrix}
    gpu.return
  }}
}}
func.func @add_choices({parameters}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %height = arith.constant 4 : index
  %columns = arith.constant {columns} : index
  %tokens = memref.dim %out, %c0 : {matrix}
  %width = memref.dim %out, %c1 : {matrix}
  %bands = arith.ceildivui %tokens, %height : index
  %strips = arith.ceildivui %width, %columns : index
  %blocks = arith.muli %bands, %strips : index
  %count = arith.index_cast %strips : index to i32
  tilegemm.launch @combine::@combine blocks(%blocks)
      args(%y, %rows, %weights, %out, %count : {matrix}, {rows}, {weights}, {matrix}, i32)
  return
}}
"""
