"""Regenerates docs/reference from ODS, and the tutorial's output by running its commands.

`ninja -C build update-docs` runs it with mlir-tblgen and the tools on PATH.
"""

import argparse
import difflib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ODS = ROOT / "include/tilegemm"
NOTICE = "<!-- Generated from the .td files by `ninja -C build update-docs`. Do not edit. -->"
# A block of commands, and the block right after it, which holds what they print.
COMMANDS = re.compile(r"^(```sh\n(.*?)^```\n```\w*\n).*?^```$", re.MULTILINE | re.DOTALL)


def run_tablegen(action: str, source: Path) -> Iterator[str]:
    """Gives each section of mlir-tblgen's Markdown, without its `### `."""
    tool = shutil.which("mlir-tblgen") or sys.exit("error: mlir-tblgen is not on PATH")
    includes = [ODS.parent, Path(tool).resolve().parent.parent / "include"]
    command = [tool, action, str(source), *(f"-I{folder}" for folder in includes)]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return map(shorten, re.split(r"^### ", text, flags=re.MULTILINE)[1:])


def list_rows(table: re.Match[str]) -> str:
    """Turns a table of operands, results or attributes into a list."""
    kind = table[1].lower()
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", table[2], re.MULTILINE)
    rows += re.findall(r"<code>(\w+)</code></td><td>.*?</td><td>(.*?)</td>", table[2])
    return "".join(f"- {kind} `{name}`: {text[0].lower()}{text[1:]}\n" for name, text in rows)


def shorten(section: str) -> str:
    """Drops what speaks of C++, and not of the IR."""
    for pattern, replacement in [
        (r"\A(`.*?`) \(.*\)$", r"\1"),
        (r"\A`-", "`"),
        (r"^(Traits|Interfaces|Effects): .*\n", ""),
        (r"^#### Parameters:\n\n(\|.*\n)+", ""),
        (r"^#### Options$", "Options:"),
        (r"^Syntax:\n\n```\n[!#][^`]*```\n", ""),
        (r"^Syntax:\n\n", ""),
    ]:
        section = re.sub(pattern, replacement, section, flags=re.MULTILINE)
    section = re.sub(r"#### (Attribute|Operand|Result)s:\n\n((?:.+\n)+)\n*", list_rows, section)
    return re.sub(r"\n{3,}", "\n\n", section).strip()


def name_by_mnemonic(section: str, sigil: str) -> str:
    """`TensorMapType` becomes `!tilegemm.tensor_map`."""
    name, rest = section.split("\n", 1)
    words = re.findall("[A-Z][a-z]*", name)[:-1]
    return f"`{sigil}tilegemm.{'_'.join(words).lower()}`\n{rest}"


def read_in_order(source: Path, action: str) -> tuple[str, list[str]]:
    """The title in a file's first line, and its sections. mlir-tblgen sorts those by name."""
    text = source.read_text()
    title = re.split(r" -+\*-", text)[0].split(" - ", 1)[1]

    def get_position(section: str) -> int:
        return text.index('"' + section.split("`")[1].split(".", 1)[-1] + '"')

    return title, sorted(run_tablegen(action, source), key=get_position)


def write_page(title: str, introduction: str, groups: list[tuple[str, list[str]]]) -> str:
    index = ["| Group | Name | Summary |", "|---|---|---|"]
    body = []
    for group, sections in groups:
        body.append(f"## {group}")
        for number, section in enumerate(sections):
            name, summary = section.split("\n\n")[:2]
            link = f"[{name}](#{re.sub(r'[^a-z0-9_-]', '', name)})"
            index.append(f"| {'' if number else group} | {link} | {summary.strip('_')} |")
            body.append(f"### {section}")
    return "\n\n".join([NOTICE, f"# {title}", introduction, "\n".join(index), *body]) + "\n"


def write_ops() -> str:
    files = re.findall(r'include "tilegemm/(.*)"', (ODS / "Dialect/TileGemmOps.td").read_text())
    sources = [*(ODS / name for name in files), ODS / "TransformOps/TransformOps.td"]
    introduction = "[Writing a tile program](../dialect.md) shows how these work together."
    return write_page("Ops", introduction, [read_in_order(f, "-gen-op-doc") for f in sources])


def write_types() -> str:
    source = ODS / "Dialect/TileGemmTypes.td"
    types = [name_by_mnemonic(s, "!") for s in run_tablegen("-gen-typedef-doc", source)]
    attributes = [name_by_mnemonic(s, "#") for s in run_tablegen("-gen-attrdef-doc", source)]
    introduction = "Global memory is a strided memref, whose last two dimensions are the matrix."
    groups = [("Types", types), ("Attributes", attributes)]
    return write_page("Types and attributes", introduction, groups)


def write_passes() -> str:
    def get_level(source: Path) -> int:
        first = ["ForeignToLinalg", "LinalgToTileGemm", "Transforms", "TileGemmToNVVM"]
        return first.index(source.parent.name) if source.parent.name in first else len(first)

    files = sorted(sorted(ODS.rglob("Passes.td")), key=get_level)
    introduction = (
        "The [tutorial](../tutorial.md) shows each at work, and "
        "[three pipelines](../embedding.md#the-passes) run them in order.\n"
        'To `tg-opt`, a pass with an option is `--tg-select-config="arch=sm_80"`.'
    )
    return write_page("Passes", introduction, [read_in_order(f, "-gen-pass-doc") for f in files])


def write_tutorial() -> str:
    """Runs all commands in one shell, in a folder that stands for the checkout."""
    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = [match[2] for match in COMMANDS.finditer(page)]
    if len(blocks) != page.count("```sh\n"):
        sys.exit("error: in docs/tutorial.md, each sh block needs a block for its output after it")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", Path(folder) / "examples")
        command = ["bash", "-e", "-c", "printf '\\0'\n".join(blocks)]
        shell = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    outputs = shell.stdout.split("\0")
    if shell.returncode != 0 or not all(outputs):
        failed = outputs.index("") if "" in outputs else len(outputs) - 1
        sys.exit(f"error: this fails or prints nothing in docs/tutorial.md:\n{blocks[failed]}")
    trimmed = (re.sub(" +\n", "\n", output) for output in outputs)
    return COMMANDS.sub(lambda match: f"{match[1]}{next(trimmed)}```", page)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if any is stale")
    check = parser.parse_args().check
    pages = {
        "docs/reference/ops.md": write_ops(),
        "docs/reference/types.md": write_types(),
        "docs/reference/passes.md": write_passes(),
        "docs/tutorial.md": write_tutorial(),
    }
    status = 0
    for name, new in pages.items():
        path = ROOT / name
        old = path.read_text() if path.exists() else ""
        if new == old:
            continue
        if check:
            before, after = (text.splitlines(keepends=True) for text in (old, new))
            sys.stdout.writelines(difflib.unified_diff(before, after, name, name))
            print(f"error: {name} is stale; run `ninja -C build update-docs`")
            status = 1
        else:
            path.write_text(new)
            print(f"Updated {name}")
    return status


if __name__ == "__main__":
    sys.exit(main())
