"""The JSON Schema of a line of advice, from its type. Running this module rewrites the file."""

import json

import msgspec

from nextlook.onboard.base.advice import Advice
from tests.support import ROOT

PATH = ROOT / "onboard" / "base" / "advice.schema.json"


def schema():
    about = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "nextlook advice"}
    return about | msgspec.json.schema(Advice)


if __name__ == "__main__":
    PATH.write_text(json.dumps(schema(), indent=1) + "\n")
