import html
import json
import os
import re
import shutil
import subprocess

import pytest

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1200,900 --dump-dom"
)


@pytest.fixture
def in_browser(tmp_path):
    """Opens a page in Chromium, and returns what the body of a JavaScript function gives there."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")

    def run(page, body, fragment=""):
        probe = f"""<script>addEventListener("load", () => {{
            document.body.dataset.result = JSON.stringify((() => {{ {body} }})());
        }});</script></body>"""
        copy = tmp_path / "probed.html"
        copy.write_text(page.read_text("utf-8").replace("</body>", probe), "utf-8")
        # Chromium will not start as root with its sandbox on.
        flags = [*_FLAGS.split(), *["--no-sandbox"] * (os.geteuid() == 0)]
        command = [
            chromium,
            *flags,
            f"--user-data-dir={tmp_path / 'profile'}",
            copy.as_uri() + fragment,
        ]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
        return json.loads(html.unescape(re.search('<body data-result="([^"]*)"', dom)[1]))

    return run
