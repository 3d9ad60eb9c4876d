"""Imports in the library point one way, and only the outer layers and io touch files."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter

from support import ROOT

LIBRARY = ROOT / "steps/libs/spkseg"
# A part may import itself and any part in an earlier row.
LAYERS = [
    {"errors"},
    {"kernels", "keywords", "options", "turns"},
    {"progress"},
    {"io.store"},
    {"io.audio"},
    {"io.labels"},
    {"io.kaldi"},
    {"features", "models"},
    {"segmentation", "metrics"},
    {"diarization", "transcription", "verification"},
    {"jobs", "pipeline.pretrained"},
    {"pipeline.verify"},
    {"pipeline.runs"},
    {"pipeline.diarize", "pipeline.live"},
    {"reports"},
    {"reporting"},
    {"api", "listening", "transcribing"},
    {"cli"},
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
ARRAYS_ONLY = {part for part, rank in RANK.items() if RANK["io.kaldi"] < rank < RANK["jobs"]}
FILE_MODULES = ("spkseg.io", "pathlib", "shutil", "subprocess", "tempfile", "av")
MODULES = {
    ".".join(path.relative_to(LIBRARY.parent).with_suffix("").parts): path
    for path in sorted(LIBRARY.rglob("*.py"))
    if path.stem != "__init__"
}


def within(name, packages):
    return next((package for package in packages if f"{name}.".startswith(f"{package}.")), None)


def part_of(name):
    part = within(name.removeprefix("spkseg."), RANK)
    assert part, f"give {name} a row in LAYERS"
    return part


def imports():
    """(module, dotted name) of every import, those inside functions included."""
    for module, path in MODULES.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{module}: a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((module, prefix + alias.name) for alias in node.names)


def test_imports_point_down():
    ours = [(a, b) for a, b in imports() if b.startswith("spkseg.")]
    across = [(a, b) for a, b in ours if part_of(a) != part_of(b)]
    assert [f"{a} imports {b}" for a, b in across if RANK[part_of(b)] >= RANK[part_of(a)]] == []


def test_no_circle_of_imports():
    graph = defaultdict(set)
    for module, name in imports():
        graph[module].add(within(name, MODULES))
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)  # it raises on a circle


def test_the_middle_layers_import_nothing_that_handles_files():
    assert [
        f"{module} imports {name}"
        for module, name in imports()
        if part_of(module) in ARRAYS_ONLY and within(name, FILE_MODULES)
    ] == []
