"""The `nextlook` command line. It imports only the command that was called."""

import argparse
import io
import logging
import os
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.overwriting import Writer, check_replaceable, writing_as
from nextlook.onboard.base.release import RELEASE
from nextlook.onboard.base.wording import printable

# Each function takes a parser to add its arguments to, and the arguments to parse with it.
COMMANDS = {
    "demo": ("nextlook.trainer.commands.demo:main", "simulate, train, fly and replay"),
    "run": ("nextlook.onboard.commands.run:main", "the onboard loop"),
    "replay": ("nextlook.onboard.commands.replay:main", "give a logged flight's advice again"),
    "hil": ("nextlook.trainer.commands.hil:main", "play a scenario to the loop over serial ports"),
    "import": ("nextlook.trainer.commands.importing:main", "make a data set from recordings"),
    "train": ("nextlook.trainer.commands.train:main", "fit a model to labelled profiles"),
    "update": ("nextlook.trainer.commands.update:main", "add looks or a class to a model"),
    "classify": ("nextlook.onboard.commands.classify:main", "classify the looks in a file"),
    "evaluate": ("nextlook.trainer.commands.evaluate:main", "score a model on labelled profiles"),
    "report": ("nextlook.trainer.commands.report:main", "a page of figures on a model or flight"),
    "export": ("nextlook.trainer.commands.export:main", "a flight as CSV, GeoJSON, KML or MCAP"),
    "inspect": ("nextlook.onboard.commands.inspect:main", "describe a model, data set or log"),
    "simulate": ("nextlook.trainer.commands.simulate:main", "write a simulated data set"),
    "assess": ("nextlook.trainer.commands.assess:main", "would this radar tell these boats apart?"),
    "console": ("nextlook.trainer.commands.console:main", "the crew's page, from a link or a log"),
    "doctor": ("nextlook.onboard.commands.doctor:main", "check ports, model and speed"),
    "calibrate": ("nextlook.trainer.commands.calibrate:main", "calibrate on a corner reflector"),
    "decode": ("nextlook.onboard.commands.decode:main", "print a captured byte stream as JSON"),
    "rcs": ("nextlook.trainer.commands.rcs:main", "radar cross-section of a mesh"),
}

_EXTRAS = {
    "area": ("shapely",),
    "console": ("aiohttp",),
    "devices": ("pyais", "pymavlink", "pynmeagps"),
    "train": (
        "h5py",
        "jinja2",
        "matplotlib",
        "mcap",
        "pymatreader",
        "scipy",
        "sklearn",
        "threadpoolctl",
        "tomlkit",
        "tqdm",
    ),
    "logs": ("pyulog",),
    "sim": ("DracoPy", "cmeel-assimp", "numba", "trimesh"),
    "cnn": ("onnx", "onnxscript", "torch"),
    "cluster": ("dask", "distributed"),
}

_VERSION = f"nextlook {RELEASE}"
# The options that name what a command writes. Every other path is an input.
_OUTPUTS = ("out", "plot", "preview", "junit")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


class _CommandParser(_Parser):
    """Applies the rule on replacing files to whatever the command's arguments name."""

    writer: Writer

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        self.add_argument("--version", action="version", version=_VERSION)
        self.add_argument(
            "--force", action="store_true", help="replace a file that this command did not make"
        )
        options, rest = super().parse_known_args(args, namespace)
        self.writer.force = options.force
        outputs: list[Path] = []
        for name, value in vars(options).items():
            given = value if isinstance(value, list) else [value]
            paths = [each for each in given if isinstance(each, Path)]
            (outputs if name in _OUTPUTS else self.writer.inputs).extend(paths)
        # Before the work, not after it. A folder's files are checked as they are written.
        for path in filter(Path.is_file, outputs):
            check_replaceable(path)
        return options, rest


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    # The matrices are small: more threads only spin, and would make replay depend on core count.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("nextlook").setLevel(logging.INFO)
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        extra = next((name for name, libraries in _EXTRAS.items() if library in libraries), None)
        if extra is None:
            raise
        cause = f"this needs {library}; in the nextlook checkout run: pip install '.[{extra}]'"
    print("nextlook:", printable(" ".join(cause.splitlines())), file=sys.stderr)
    return 2


def _dispatch(argv: Sequence[str]) -> int:
    listing = "\n".join(f"  {name:10} {summary}" for name, (_, summary) in COMMANDS.items())
    parser = _Parser(
        prog="nextlook",
        usage="nextlook COMMAND [arguments]",
        description="Classifies the boat in a radar's view and says where to look next.",
        epilog=f"commands:\n{listing}\n\nexample: nextlook demo --out demo-out",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", metavar="COMMAND", choices=COMMANDS, help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=_VERSION)
    name = parser.parse_args(argv[:1]).command
    function, summary = COMMANDS[name]
    command_parser = _CommandParser(
        prog=f"nextlook {name}",
        description=summary[0].upper() + summary[1:] + ".",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    if "--version" in argv:
        # Whichever extras the command needs, and whatever else it requires.
        parser.parse_args(["--version"])
    with writing_as(name) as command_parser.writer:
        status = pkgutil.resolve_name(function)(command_parser, argv[1:])
    sys.stdout.flush()
    return status or 0
