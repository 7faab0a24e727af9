"""Cases with packed weights, scales for blocks or groups, and their contenders."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch.nn import functional

import tilegemm
from tilegemm._formats import FORMATS, Packing
from tilegemm._quantizer import BLOCK
from tilegemm._special import Options, SpecialRequest
from tilegemm._views import View, divide_up, round_up
from tilegemm.torch._backend import get_gpu_backend, name_dtype
from tilegemm.torch._timing import count_sets
from tilegemm.torch._weights import describe_tensors

from .cases import WEIGHTS, Case
from .workload import Call, Operands, Workload

_HUMMING_WEIGHTS: dict[str, dict[str, Any]] = {
    "int4": {"dtype": "int4", "group_size": 128},
    "int8w": {"dtype": "int8"},
    "mxfp4": {"dtype": "float4e2m1", "group_size": 32, "scale_dtype": "float8e8m0"},
}


def _get_scale_views(case: Case) -> dict[str, View]:
    """As cuBLASLt needs them."""
    depth, columns = divide_up(case.k, BLOCK), divide_up(case.n, BLOCK)
    return {
        "scale_a": View("float32", (case.m, depth), (1, case.m)),
        "scale_b": View("float32", (depth, columns), (1, round_up(depth, 4))),
    }


def make_request(case: Case, config: str | None) -> SpecialRequest:
    """It needs no memory."""
    groups = (case.batch,) if case.batch > 1 else ()
    dtype = "float8_e4m3fn" if case.type == "fp8_block" else "bfloat16"
    options = Options(config=config)
    views = {
        "a": View.packed(dtype, (case.m, case.k)),
        "b": View.packed(dtype, (*groups, case.n, case.k)).transpose(),
    }
    if case.layout == "ragged_k":
        views["a"] = View.packed(dtype, (case.k, case.m)).transpose()
        views["b"] = View.packed(dtype, (case.k, case.n))
    elif case.type == "fp8_block":
        views |= _get_scale_views(case)
        options = options._replace(blocks=(1, BLOCK, BLOCK))
    elif case.type in WEIGHTS:
        format = WEIGHTS[case.type][0]
        packing = Packing(format, case.n, case.k, FORMATS[format].group)
        options = options._replace(packing=packing)
        for name, (sizes, dtypes, is_needed) in describe_tensors(packing, torch.bfloat16).items():
            if is_needed or (format, name) in (("int4", "zeros"), ("nvfp4", "multiplier")):
                own = name_dtype(torch.bfloat16 if len(dtypes) > 1 else dtypes[0])
                views["b" if name == "codes" else name] = View.packed(str(own), (*groups, *sizes))
    if groups:
        views["ends"] = View.packed("int32", groups)
    return SpecialRequest(views, options, get_gpu_backend(torch.cuda.current_device()))


def _draw_ends(groups: int, total: int, step: int) -> Any:
    """As a router with no favourites gives them."""
    chosen = torch.randint(groups, (total // step,), device="cuda")
    return (torch.bincount(chosen, minlength=groups).cumsum(0) * step).int()


def _draw(case: Case) -> Operands:
    """`b` is dense, and has the values that the packed weight stands for."""

    def normal(*shape: int, deviation: float = 1.0) -> Any:
        return torch.empty(shape, dtype=torch.bfloat16, device="cuda").normal_(0, deviation)

    extra: dict[str, Any] = {}
    unit, nothing = case.k**-0.5, torch.empty(0, device="cuda")
    scales = dict.fromkeys(("scale_a", "scale_b"), nothing)
    if case.layout == "ragged_k":
        a, b = normal(case.k, case.m).mT, normal(case.k, case.n, deviation=unit)
        # PyTorch needs groups of whole vectors here.
        extra["ends"] = _draw_ends(case.batch, case.k, step=8)
    else:
        groups = (case.batch,) if case.batch > 1 else ()
        deviation = 1.0 if case.type == "fp8_block" else unit
        a, b = normal(case.m, case.k), normal(*groups, case.n, case.k, deviation=deviation).mT
        extra |= {"ends": _draw_ends(case.batch, case.m, step=1)} if groups else {}
    if case.type == "fp8_block":
        a, b = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
        for name, view in _get_scale_views(case).items():
            whole = torch.rand(view.shape[1] * view.strides[1], device="cuda") + 0.5
            scales[name] = (whole * unit**0.5).as_strided(view.shape, view.strides)
    elif case.type in WEIGHTS:
        extra["weight"] = tilegemm.quantize(b.mT, WEIGHTS[case.type][0])
        b = extra["weight"].dequantize().mT
    return Operands(a, b, nothing, **scales, out=normal(0), extra=extra)


def _compute_reference(case: Case, x: Operands) -> Any:
    a, b = x.a.float(), x.b.float()
    if case.type == "fp8_block":
        a = a * x.scale_a.repeat_interleave(BLOCK, 1)[:, : case.k]
        scales = x.scale_b.repeat_interleave(BLOCK, 0).repeat_interleave(BLOCK, 1)
        b = b * scales[: case.k, : case.n]
    if "ends" not in x.extra:
        return (a.double() @ b.double()).float()
    ends = x.extra["ends"].tolist()
    slices = list(map(slice, [0, *ends], ends))
    if case.layout == "ragged_k":
        return torch.stack([a[:, own] @ b[own] for own in slices])
    return torch.cat([a[own] @ matrix for own, matrix in zip(slices, b, strict=True)])


def make_workload(case: Case) -> Workload:
    """All sets have the same values, each in memory of its own."""
    torch.cuda.empty_cache()
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("highest")
    first = _draw(case)
    sets = [first, *(deepcopy(first) for _ in range(count_sets(case.input_bytes) - 1))]
    # This one rounds its activations to fp8 too.
    tolerance = 2**-2 if case.type == "fp8_linear" else 2**-6
    return Workload(case, sets, _compute_reference(case, first), tolerance)


def call_ours(case: Case, config: str | None, x: Operands) -> Any:
    weight = x.extra.get("weight", x.b)
    if "ends" in x.extra:
        return tilegemm.grouped_matmul(x.a, weight, x.extra["ends"], config=config)
    if case.type in WEIGHTS:
        return tilegemm.linear(x.a, weight, config=config)
    scales = {"scale_a": x.scale_a, "scale_b": x.scale_b}
    blocks: dict[str, Any] = {"block_a": (1, BLOCK), "block_b": (BLOCK, BLOCK)}
    return tilegemm.matmul(x.a, x.b, **scales, **blocks, config=config)


def _scale_blocks(x: Operands) -> Any:
    kinds, (depth, columns) = functional.ScalingType, x.scale_b.shape
    padded = x.scale_b.as_strided((round_up(depth, 4), columns), x.scale_b.stride())
    return functional.scaled_mm(
        *(x.a, x.b, x.scale_a, kinds.BlockWise1x128, padded, kinds.BlockWise128x128),
        output_dtype=torch.bfloat16,
    )


def _get_sparse_calls(workload: Workload) -> dict[str, Call]:
    """With the default algorithm, and the one that its own search finds."""
    first = workload.sets[0]
    compressed = torch._cslt_compress(first.b.mT.contiguous())
    for x in workload.sets:
        x.extra["compressed"] = compressed.clone()

    def make_call(algorithm: int) -> Call:
        return lambda x: torch._cslt_sparse_mm(x.extra["compressed"], x.a.mT, alg_id=algorithm).mT

    found = torch._cslt_sparse_mm_search(compressed, first.a.mT)
    return {f"cuSPARSELt {algorithm}": make_call(algorithm) for algorithm in (0, found)}


def get_library_calls(workload: Workload) -> Mapping[str, Call]:
    """The best that PyTorch has. For a packed weight, that is the dense product."""
    case = workload.case
    if case.batch > 1:
        return {"_grouped_mm": lambda x: torch._grouped_mm(x.a, x.b, offs=x.extra["ends"])}
    if case.type == "fp8_block":
        return {"cuBLASLt": _scale_blocks}
    if case.type == "2of4":
        return _get_sparse_calls(workload)
    return {"dense": lambda x: torch.matmul(x.a, x.b)}


def enter_humming(workload: Workload) -> tuple[Workload, Call] | None:
    """It rounds the weight in its own way, so it gets a workload with a looser check."""
    from humming.layer import HummingLayer

    case = workload.case
    if case.type not in _HUMMING_WEIGHTS or case.batch > 1:
        return None
    options = {"weight_config": _HUMMING_WEIGHTS[case.type], "torch_dtype": torch.bfloat16}
    layer = HummingLayer(shape_n=case.n, shape_k=case.k, **options).cuda()
    layer.load_from_unquantized(workload.sets[0].b.mT.contiguous())
    layer.transform()
    for x in workload.sets:
        x.extra["humming"] = deepcopy(layer)
    return replace(workload, tolerance=1.0), lambda x: x.extra["humming"](x.a)
