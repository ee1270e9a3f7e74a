"""Fuzzes one reader with atheris. Findings are saved as files in the current folder.

example: python -m tests.fuzz native 300
"""

import os
import sys
import tempfile
from pathlib import Path

import atheris

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    name, seconds = sys.argv[1:]
    with atheris.instrument_imports(include=["nextlook"]):
        from tests.fuzz import decoders, files

        check, seeds = (decoders if name in decoders.SEEDS else files).target(name)
        # Lazy imports happen here, while they are still instrumented.
        for seed in seeds:
            check(seed)
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        # atheris itself keeps the result of every array comparison that it traces.
        limits = [f"-max_total_time={seconds}", "-timeout=60", "-rss_limit_mb=2000"]
        atheris.Setup([name, corpus, f"-artifact_prefix={name}-", *limits], check)
        atheris.Fuzz()
