import json

import jsonschema
import pytest

from nextlook.onboard.base.status import Status
from nextlook.trainer.world.scenario import Aircraft, Scenario
from tests.support import ROOT
from tests.support.field import write_log
from tests.support.schema import PATH, schema


def test_the_shipped_schema_is_that_of_the_type():
    assert json.loads(PATH.read_text()) == schema(), "run: python -m tests.support.schema"


def test_real_lines_meet_the_schema_and_wrong_ones_do_not(model, tmp_path):
    validator = jsonschema.Draft202012Validator(json.loads(PATH.read_text()))
    scenario = Scenario(duration_s=20, aircraft=Aircraft(frames="profile", pose_rate_hz=5))
    lines = json.loads(json.dumps(write_log(tmp_path / "a.nll", scenario, model)[1]))
    assert lines[-1]["label"]
    for line in lines:
        validator.validate(line)
        assert set(line) <= set(schema()["$defs"]["Advice"]["properties"])
    for wrong in {"status": "fine"}, {"target": {"lat_deg": 1.0}}, {"snr_db": "31"}:
        with pytest.raises(jsonschema.ValidationError):
            validator.validate(lines[-1] | wrong)


def test_the_manual_names_every_key_and_status():
    page = (ROOT / "docs" / "advice.md").read_text()
    names = [*schema()["$defs"]["Advice"]["properties"], *set(Status) - {Status.NEED_RADARS}]
    assert [name for name in names if f"`{name}`" not in page] == []
