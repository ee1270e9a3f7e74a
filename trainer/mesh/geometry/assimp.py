"""Turns OBJ, PLY and COLLADA into binary glTF with the Open Asset Import Library.

It reads relative indices, concave polygons and mixed faces rightly. It runs as a program of its
own, so a broken file that crashes it, or keeps it busy, ends only that program.
"""

import importlib.metadata
import os
import subprocess
import tempfile
from pathlib import Path

# A million faces take it about two seconds.
_PATIENCE_S = 120


def to_glb(data: bytes, suffix: str) -> bytes:
    """Raises whatever `subprocess` does if the data cannot be read."""
    prefix = Path(str(importlib.metadata.distribution("cmeel-assimp").locate_file("cmeel.prefix")))
    # In a folder of its own, it finds none of the textures and colours, which a radar cannot see.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"mesh{suffix}").write_bytes(data)
        subprocess.run(
            [prefix / "bin" / "assimp", "export", f"mesh{suffix}", "mesh.glb", "-fglb2", "-tri"],
            cwd=folder,
            env=os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib")},
            capture_output=True,
            timeout=_PATIENCE_S,
            check=True,
        )
        return Path(folder, "mesh.glb").read_bytes()
