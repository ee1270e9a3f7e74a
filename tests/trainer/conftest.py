import pytest

from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.sim.library import Boat
from nextlook.trainer.sim.simulated_trial import write_trial


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    write_trial(folder, [Boat("cabin"), Boat("dinghy")], Radar(), 0)
    return folder
