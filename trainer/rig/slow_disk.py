"""`python -m ... FLAG ARGUMENTS`: the command line, on a disk that stalls while FLAG exists."""

import os
import sys
import time
from pathlib import Path
from typing import Any

from nextlook.onboard.cli import main


def stall_while(flag: Path) -> None:
    fsync = os.fsync

    def stalled(fd: Any) -> None:
        while flag.exists():
            time.sleep(0.01)
        fsync(fd)

    os.fsync = stalled


if __name__ == "__main__":
    stall_while(Path(sys.argv[1]))
    raise SystemExit(main(sys.argv[2:]))
