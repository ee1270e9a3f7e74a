"""A model's answers to encounters made of stored looks."""

import dataclasses

import numpy as np

from nextlook.onboard.datasets.classify import Looks, classify
from nextlook.onboard.datasets.data_files import load_profiles
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition.belief import BeliefSettings
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.scoring.metrics import calibration_error
from tests.support import real_data


def sisters(name):
    return load_profiles(real_data(f"measured-sisters/{name}.npz"))


def measured():
    return [load_profiles(real_data(f"measured-profiles/{name}.npz")) for name in ("train", "test")]


class Outcome:
    """A model's answers to encounters given as lists of rows."""

    def __init__(self, model, data, encounters, **belief):
        mission = Mission(model, BeliefSettings(**belief))
        self.answers = list(classify(mission, Looks(model, data), encounters, plan=False))
        truth = data.label[[rows[0] for rows in encounters]]
        self.right = self.column("label") == truth
        decision = self.column("decision")
        decided = np.array([each is not None for each in decision])
        self.accuracy = self.right.mean()
        self.decided = decided.mean()
        # Calling a known target unknown counts as a wrong decision.
        self.wrong = (decided & (decision != truth)).sum() / max(decided.sum(), 1)
        self.unknown = np.mean([each == "unknown" for each in decision])
        self.named = np.mean(decision == truth)
        self.misnamed = np.mean(decided & (decision != truth) & (decision != "unknown"))
        self.confidence = np.array([max(each["probabilities"].values()) for each in self.answers])
        self.calibration_error = calibration_error(self.confidence, self.right)

    def column(self, key):
        return np.array([each[key] for each in self.answers], object)


def singles(data):
    return [[row] for row in range(len(data))]


def bearings_only(data, encounters, rng):
    """Each encounter gets a heading of its own, and keeps only the bearings."""
    looks = len(encounters[0])
    rows = data[np.ravel(encounters)]
    heading_deg = rng.uniform(0, 360, len(encounters))
    bearing_deg = (rows.aspect_deg + heading_deg.repeat(looks)) % 360
    blind = dataclasses.replace(rows, bearing_deg=bearing_deg, aspect_deg=rows.aspect_deg * np.nan)
    return blind, np.arange(len(rows)).reshape(-1, looks).tolist(), heading_deg


def with_noise(data, rise_db, rng):
    floor = np.median(data.profiles, axis=1, keepdims=True)
    noise = floor * (10 ** (rise_db / 10) - 1) * rng.gamma(16, 1 / 16, data.profiles.shape)
    return dataclasses.replace(data, profiles=(data.profiles + noise).astype(np.float32))


def ks_pair_accuracies(training, test, pairs):
    for pair in pairs:
        model = train([training[np.isin(training.label, pair)]], Options("ks"))
        data = test[np.isin(test.label, pair)]
        # A look from each sector that the test set has for the class.
        rng = np.random.default_rng(0)
        encounters = []
        for label in pair:
            rows = np.flatnonzero(data.label == label)
            sectors = data.aspect_deg[rows] // 30
            for _ in range(50):
                encounters.append([rng.choice(rows[sectors == each]) for each in set(sectors)])
        yield Outcome(model, data, encounters).accuracy
