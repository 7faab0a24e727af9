"""The examples of the README and of the pages on Python run, and their assertions hold."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "name", ["README", "docs/python", "docs/pytorch", "docs/weights", "docs/experts"]
)
def test_examples(name):
    if name not in ("README", "docs/python"):
        pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / f"{name}.md").read_text()
    examples = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
