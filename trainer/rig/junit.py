"""Results as JUnit XML, which CI servers display."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from nextlook.onboard.base.wording import printable
from nextlook.onboard.base.writing import atomic_write
from nextlook.trainer.rig.verdict import Result


def write_junit(path: Path, scenarios: Mapping[str, tuple[float, Sequence[Result]]]) -> None:
    """A suite for each scenario, given as the seconds that it took and its results."""

    def counts(results: Sequence[Result]) -> dict[str, str]:
        failures = sum(not each.passed for each in results)
        return {"tests": str(len(results)), "failures": str(failures), "errors": "0"}

    everything = [each for _, results in scenarios.values() for each in results]
    root = ElementTree.Element("testsuites", counts(everything), name="nextlook hil")
    for name, (seconds, results) in scenarios.items():
        # XML cannot hold control characters, even escaped.
        name = printable(name)
        suite = ElementTree.SubElement(
            root, "testsuite", counts(results), name=name, time=f"{seconds:.2f}"
        )
        for result in results:
            case = ElementTree.SubElement(
                suite, "testcase", classname=name, name=printable(result.name)
            )
            if not result.passed:
                ElementTree.SubElement(case, "failure", message=printable(result.detail))
            ElementTree.SubElement(case, "system-out").text = printable(result.detail)
    ElementTree.indent(root)
    with atomic_write(path) as file:
        ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)
