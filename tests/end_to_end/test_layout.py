"""Which package may import which."""

import ast
import collections
import graphlib
import subprocess
import sys
import tomllib

from tests.support import ROOT

ORDER = [
    "firmware_iface",
    *(f"onboard.{name}" for name in "base dsp recognition planning config tracking team".split()),
    *(f"onboard.{name}" for name in "core logs runtime datasets api commands cli __main__".split()),
    *(f"trainer.{name}" for name in "jobs fit cnn models scoring flights field report".split()),
    *(f"trainer.{name}" for name in "console mesh sim world assess rig api commands".split()),
]
BASE = {"msgpack", "numpy", "serial", "nextlook", *sys.stdlib_module_names}
ALLOWED = {
    "firmware_iface": BASE | {"pyais", "pymavlink", "pynmeagps"},
    "firmware_iface.devices.matlab": BASE | {"h5py", "pymatreader", "scipy"},
    "onboard": BASE | {"onnxruntime", "pymavlink", "shapely"},
}


def trees(*folders):
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text())
        for folder in folders
        for path in (ROOT / folder).rglob("*.py")
    }


SOURCE = trees("firmware_iface", "onboard", "trainer")


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def our_imports(tree):
    for name in imports(tree):
        name = name.removeprefix("nextlook.")
        yield from filter(SOURCE.__contains__, (name, name.rpartition(".")[0]))


def rank(module):
    (place,) = (n for n, name in enumerate(ORDER) if f"{module}.".startswith(f"{name}."))
    return place


def test_each_package_imports_only_those_before_it():
    edges = [(module, each) for module, tree in SOURCE.items() for each in our_imports(tree)]
    assert len(edges) > 500
    assert [edge for edge in edges if rank(edge[1]) > rank(edge[0])] == []


def test_no_modules_import_each_other():
    graph = {module: set(our_imports(tree)) for module, tree in SOURCE.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(SOURCE)


def test_flight_code_imports_only_its_own_libraries():
    for module, tree in SOURCE.items():
        if allowed := ALLOWED.get(module) or ALLOWED.get(module.partition(".")[0]):
            assert {name.partition(".")[0] for name in imports(tree)} <= allowed, module


def test_run_loads_no_code_for_data_sets_or_training():
    script = "import sys, nextlook.onboard.cli, nextlook.onboard.commands.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "nextlook.onboard.core.pipeline" in loaded
    assert [name for name in loaded if "onboard.datasets" in name or ".trainer" in name] == []


def test_few_modules_stay_at_the_top_and_every_package_is_installed():
    assert max(len(list((ROOT / name).glob("*.py"))) for name in ("onboard", "trainer")) <= 8
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = {f"nextlook.{module.rpartition('.')[0]}" for module in SOURCE}
    assert set(settings["tool"]["setuptools"]["packages"]) == packages


def test_no_two_classes_share_a_name():
    nodes = [node for tree in SOURCE.values() for node in tree.body]
    names = collections.Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_tests_and_benchmarks_share_code_only_through_support():
    strays = [
        (module, name)
        for module, tree in trees("tests").items()
        for name in imports(tree)
        if name.startswith("tests.") and name.split(".")[1] != "support"
        if module.split(".")[1] not in {"bench", "fuzz"} & {name.split(".")[1]}
    ]
    assert strays == []
