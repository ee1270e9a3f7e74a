"""What an assessment finds. The names of the fields are those of `nextlook assess --json`."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Demands:
    """What the radar's waveform gives, and what its frames need."""

    range_bin_m: float
    max_range_m: float
    doppler: bool
    frames_per_s: float
    raw_link_mbit_per_s: float
    raw_disk_gb_per_hour: float
    profile_link_mbit_per_s: float
    profile_disk_gb_per_hour: float


@dataclass(frozen=True)
class ClassFindings:
    length_m: float
    beam_m: float
    height_m: float
    rcs_dbsm: float
    #: By the radar equation.
    detect_range_m: float
    #: The same, or less if the range bins end sooner.
    usable_range_m: float
    #: From the bow or stern, and from abeam.
    range_bins: float
    beam_bins: float


@dataclass(frozen=True)
class Circumstances:
    range_m: float
    height_m: float
    wave_height_m: float


@dataclass(frozen=True)
class Outcome(Circumstances):
    """Shares, over all classes alike."""

    #: Of looks.
    detected: float
    #: Of the looks that were detected. Null, like those below, where no model could be trained.
    one_look_accuracy: float | None = None
    #: Of encounters. The rest ended as `unknown`, or with no decision.
    accuracy: float | None = None
    wrong: float | None = None
    #: The mean, over the encounters that were decided rightly.
    time_to_decide_s: float | None = None
    accuracy_by_class: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Confusion:
    """The mean probability that either class gives the other."""

    classes: tuple[str, str]
    one_look: float
    at_end: float


@dataclass(frozen=True)
class Findings:
    ok: bool
    #: The verdict in a sentence, then whatever else should be known.
    notes: list[str]
    #: For `[planner]`. Null if no range will do, or none was tried.
    view_range_m: float | None
    radar: Demands
    classes: dict[str, ClassFindings]
    confused: list[Confusion] = field(default_factory=list)
    by_range: list[Outcome] = field(default_factory=list)
    by_height: list[Outcome] = field(default_factory=list)
    by_sea: list[Outcome] = field(default_factory=list)
