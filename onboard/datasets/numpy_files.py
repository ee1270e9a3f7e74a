"""Data sets saved by NumPy."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.look_sets import MAX_BYTES


def read_npz(path: Path, names: Mapping[str, str]) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                entries = archive.zip.infolist() if archive.zip else []
                if sum(entry.file_size for entry in entries) > MAX_BYTES:
                    raise InputError(f"unpacks to over the limit of {MAX_BYTES >> 30} GB")
                stored = {name.lower(): name for name in archive}
                return {
                    name: archive[stored[given.lower()]]
                    for name, given in names.items()
                    if given.lower() in stored
                }
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, OSError, RuntimeError):
            raise InputError("not a .npz data set, or a damaged one") from None
        except ValueError as error:
            if "allow_pickle" in str(error):
                raise InputError("holds Python objects; save text with .astype(str)") from None
            raise InputError(f"damaged .npz file ({error})") from None
