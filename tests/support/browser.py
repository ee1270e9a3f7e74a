"""Debian's Chromium, driven by Playwright."""

import contextlib
import shutil

import pytest

_FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"


@contextlib.contextmanager
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS.split())
