"""Prints each link, path and name in the manual that the tree does not have."""

import re
import sys
from pathlib import Path

ROOT = Path(sys.argv[1]).resolve()
SOURCES = ["cmake", "examples", "include", "lib", "python", "test", "tools", "utils"]
SUFFIXES = {".c", ".cmake", ".cpp", ".h", ".mlir", ".py", ".sh", ".td", ".txt"}
PATH = re.compile(rf"(?<![\w/.-])(?:{'|'.join(SOURCES)}|docs)/[\w./-]*\w")
# Such as getTile, TilePlan, kAtoms, TILEGEMM_LIBRARY and tg-tile.
NAME = re.compile(r"\b(?:(?:k|[A-Z]?[a-z]{2,})[A-Z]\w*|TILEGEMM_\w+|tg(?:-[a-z]+)+)(?![\w-])")
# Names and paths of other projects.
FOREIGN = {"cudaDeviceReset", "cudaMallocManaged", "lib/cmake/mlir"}


def read_sources():
    files = [path for folder in SOURCES for path in (ROOT / folder).rglob("*")]
    files = [path for path in files if path.suffix in SUFFIXES and path != Path(__file__).resolve()]
    files += [*ROOT.glob("*.toml"), *ROOT.glob("*.txt")]
    return "\n".join(path.read_text() for path in files)


def split(page):
    """The text outside fenced blocks, its code spans, and the text inside the blocks."""
    parts = re.split(r"^ *```.*$", page.read_text(), flags=re.MULTILINE)
    prose = "".join(parts[::2])
    return prose, "\n".join(re.findall(r"`([^`]+)`", prose)), "".join(parts[1::2])


def find_anchors(page):
    headings = re.findall(r"^#+ (.*)", split(page)[0], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", split(page)[0]):
        name, _, anchor = link.partition("#")
        yield link, (page.parent / name).resolve() if name else page, anchor


def check_page(page, words):
    for link, target, anchor in find_links(page):
        if not target.exists() or (anchor and anchor not in find_anchors(target)):
            yield f"the link {link} leads nowhere"
    _, spans, blocks = split(page)
    for path in sorted(set(PATH.findall(spans + blocks)) - FOREIGN):
        if not (ROOT / path).exists():
            yield f"there is no file {path}"
    for name in sorted(set(NAME.findall(spans)) - words - FOREIGN):
        yield f"no source has the name {name}"


def find_faults():
    sources = read_sources()
    words = set(NAME.findall(sources))
    readme, pages = ROOT / "README.md", sorted((ROOT / "docs").rglob("*.md"))
    for page in [readme, *pages]:
        yield from ((page, fault) for fault in check_page(page, words))
    listed = {target for _, target, _ in find_links(readme)}
    for page in pages:
        if page not in listed:
            yield readme, f"it does not list {page.relative_to(ROOT)}"
    tutorial = ROOT / "docs/tutorial.md"
    for name in re.findall(r'Pass<"(tg-[\w-]+)"', sources):
        if f"`{name}`" not in tutorial.read_text():
            yield tutorial, f"it does not mention {name}"


faults = [f"{page.relative_to(ROOT)}: {fault}\n" for page, fault in find_faults()]
sys.stdout.writelines(faults)
sys.exit(bool(faults))
