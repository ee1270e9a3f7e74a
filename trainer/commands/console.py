"""`nextlook console`."""

import argparse
import contextlib
import re
import signal
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Tick
from nextlook.firmware_iface.ports import Inbox, Port
from nextlook.onboard.runtime.ground_station import GROUND_STATIONS
from nextlook.trainer.commands.log_options import add_decoder_option
from nextlook.trainer.commands.page_options import add_page_options
from nextlook.trainer.console.guard import is_loopback, new_token
from nextlook.trainer.console.live import Live
from nextlook.trainer.console.playback import PastFlight, read_past_flight
from nextlook.trainer.console.server import PageServer

# What telemetry radios are sold with.
_RADIO_BAUD = 57_600
# Shorter tokens can be guessed within a flight.
_MIN_TOKEN_LETTERS = 12
_HELLO_S = 1.0


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = (
        "examples:\n"
        "  nextlook console /dev/ttyUSB0\n"
        "  nextlook console udp://0.0.0.0:14560 --host 0.0.0.0\n"
        "  nextlook console flight.nll"
    )
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="a port, or the files of one flight log"
    )
    parser.add_argument("--baud", type=int, help=f"of a serial port (default: {_RADIO_BAUD})")
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=GROUND_STATIONS,
        help="the link's (default: whichever decodes)",
    )
    add_page_options(parser)
    add_decoder_option(parser)
    options = parser.parse_args(argv)

    name, paths = options.sources[0], [Path(each) for each in options.sources]
    if options.baud is not None and not 50 <= options.baud <= 50_000_000:
        raise InputError("--baud must be from 50 to 50000000")
    if "://" not in name and paths[0].is_fifo():
        name = f"file://{name}"
    if "://" not in name and name != "-" and not paths[0].is_char_device():
        with serving(read_past_flight(paths, options.decoder), options):
            signal.pause()
    elif len(paths) > 1:
        raise InputError("give one port, or the files of one flight log")
    else:
        one_way = name == "-" or name.startswith("file://")
        inbox, baud = Inbox(), options.baud or (None if one_way else _RADIO_BAUD)
        with contextlib.closing(Port(name, name, baud, inbox)) as port:
            live = Live(name, None if one_way else port.send, options.format)
            with serving(live, options) as server:
                _relay(inbox, server)


@contextlib.contextmanager
def serving(source: Live | PastFlight, options: argparse.Namespace) -> Iterator[PageServer]:
    """Serves the page and says where. SIGINT or SIGTERM ends the block without an error."""
    host, token = options.host, options.token
    if not 0 <= options.port < 2**16:
        raise InputError("--port must be from 0 to 65535")
    if token is None and not is_loopback(host):
        token = new_token()
    if token is not None and not re.fullmatch(f"[!-~]{{{_MIN_TOKEN_LETTERS},}}", token):
        raise InputError(
            f"--token needs at least {_MIN_TOKEN_LETTERS} ASCII characters, and no space"
        )
    server = PageServer(source, token)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), server.listening(host, options.port) as port:
        everywhere = host in ("0.0.0.0", "::", "")
        shown = "localhost" if everywhere else f"[{host}]" if ":" in host else host
        query = f"?token={quote(token, safe='')}" if token else ""
        print(f"The console is at http://{shown}:{port}/{query}")
        if everywhere:
            print(f"On another device, put this computer's IP address in place of {shown}.")
        print("Press Ctrl-C to stop.", flush=True)
        yield server


def _relay(inbox: Inbox, server: PageServer) -> None:
    while True:
        server.take(Tick(time.monotonic()))
        due_s = time.monotonic() + _HELLO_S
        while (wait_s := due_s - time.monotonic()) > 0:
            if event := inbox.get(wait_s):
                server.take(event)
