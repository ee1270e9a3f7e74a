import os

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def model():
    """The default method on four simulated boats, two of them near twins."""
    from nextlook.trainer.fit.training_set import Options
    from nextlook.trainer.models.train import train
    from tests.support import simulated

    return train([simulated(["cabin", "dinghy", "launch", "launch-twin"], 720, 6)], Options())


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.nlm"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def two_boats():
    """About as many looks as the paper had; the second set is of other hulls."""
    from tests.support import simulated

    return [simulated(["cabin", "dinghy"], 520, seed=seed) for seed in (0, 1)]
