"""The examples of the pages on Python run, and their assertions hold."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["python", "pytorch"])
def test_examples(name):
    if name == "pytorch":
        pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / f"docs/{name}.md").read_text()
    examples = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
