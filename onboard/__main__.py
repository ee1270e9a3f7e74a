"""Lets the rig start the command line with the interpreter that it runs on."""

from nextlook.onboard.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
