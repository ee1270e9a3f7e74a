"""`nextlook report`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.commands import options as shared
from nextlook.onboard.commands.inspect import is_log
from nextlook.onboard.recognition.model import load_model
from nextlook.trainer.commands.log_options import add_decoder_option
from nextlook.trainer.commands.outputs import check_output


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = (
        "examples:\n"
        "  nextlook report model.nlm trial.npz -o model.html\n"
        "  nextlook report flight.nll -o flight.html"
    )
    parser.add_argument("file", type=Path, help="a model or a flight log")
    parser.add_argument(
        "data", type=Path, nargs="*", help="labelled looks, or the log's other files"
    )
    parser.add_argument("-o", "--out", type=Path, metavar="HTML", help="default: beside the file")
    parser.add_argument("--title", help="default: the files' names")
    shared.add_data_options(parser)
    add_decoder_option(parser)
    options = parser.parse_args(argv)

    files = [options.file, *options.data]
    title = options.title or ", ".join(path.name for path in files)
    # Each kind of report is imported late, since the other's libraries are slow to load.
    if is_log(options.file):
        from nextlook.trainer.report.flight_report import write_flight_report

        write_flight_report(out := _out(options), title, files, options.decoder)
    else:
        from nextlook.trainer.report.model_report import write_model_report

        model = load_model(options.file)
        if not options.data:
            raise InputError("a model's report needs data: nextlook report MODEL DATA")
        out, sets = _out(options), [shared.read_any(path, options) for path in options.data]
        with blaming(", ".join(map(str, options.data))):
            write_model_report(out, title, model, options.file, sets)
    print(f"{out}: {out.stat().st_size / 1e3:.0f} kB; open it in a browser")


def _out(options: argparse.Namespace) -> Path:
    out: Path = options.out or options.file.with_suffix(".html")
    check_output(out, [options.file, *options.data], ".html", ".htm")
    return out
