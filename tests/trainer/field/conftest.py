import pytest

from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.field.simulated_trial import write_trial
from nextlook.trainer.sim.library import Boat


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    write_trial(folder, [Boat("cabin"), Boat("dinghy")], Radar(), 0)
    return folder
