"""A case as the compiler sees it, which takes neither a GPU nor PyTorch."""

from tilegemm._product import Product
from tilegemm._selection import Selection
from tilegemm._views import View

from .cases import ACTIVATIONS, DTYPE_NAMES, SCALES, Case


def make_product(case: Case) -> Product:
    """For a dense case, with any epilogue but swiglu."""

    def matrix(rows: int, columns: int, layout: str, element: str) -> View:
        strides = (1, rows) if layout == "t" else (columns, 1)
        return View(DTYPE_NAMES[element], (case.batch, rows, columns), (rows * columns, *strides))

    operands = {
        "a": matrix(case.m, case.k, case.layout[0], case.type),
        "b": matrix(case.k, case.n, case.layout[1], case.type),
        "out": matrix(case.m, case.n, "n", case.result_type),
    }
    if case.epilogue in ACTIVATIONS:
        operands["bias"] = View.packed(DTYPE_NAMES[case.result_type], (case.n,))
    elif case.epilogue in SCALES:
        for name, shape in zip(("scale_a", "scale_b"), case.scale_shapes, strict=True):
            operands[name] = View.packed("float32", shape)
    return Product.simplify(operands, ACTIVATIONS.get(case.epilogue))


def select_config(case: Case, request: str = "") -> str:
    """For sm_90a, unless `request` names another target."""
    return Selection(make_product(case), None, case.add_precision(request)).choose_config()
