"""Where advice has sent the beam, and whether the beam went there."""

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.tracking.beam_proof import BeamProof
from nextlook.onboard.tracking.contact import Contact
from nextlook.onboard.tracking.forecast import Forecast
from nextlook.onboard.tracking.gimbals import Pointing

# A gimbal that follows advice comes this near it, in beamwidths.
_FOLLOWING = 0.5
# A gimbal's lag is learnt from about this many steps. It counts as none until steps worth this
# many square beamwidths have been seen, and a step over the last figure is a slew.
_LAG_STEPS, _LAG_PRIOR, _SLEW_WIDTHS = 20, 1.0, 5.0


class Steering:
    """Leads a moving boat by the share of each step that the gimbal is seen to leave undone."""

    def __init__(self, radar: Radar) -> None:
        #: Where the beam should be in the next frame. It stands in for angles that nothing reports.
        self.wanted: Pointing | None = None
        #: False for a fixed antenna, and for a radar that learns nothing from a swaying beam.
        self.dithers = True
        self.proof = BeamProof(radar.beamwidths_deg[1])
        self._width_deg = radar.beamwidth_deg
        #: The azimuth last advised, the step to it from the one before, and the boat and its own.
        self._advised_deg = self._step_deg = 0.0
        self._boat: tuple[int, float] = 0, 0.0
        self._undone_deg2 = self._steps_deg2 = 0.0

    def hear(self, reported: Pointing | None) -> bool:
        """Take a frame's angles, and say whether they are those that were wanted."""
        if self.wanted is None or reported is None:
            return self.wanted is not None
        if reported.fixed:
            return False
        short_deg, kept = signed_deg(self._advised_deg - reported.azimuth_deg), 1 - 1 / _LAG_STEPS
        if max(abs(self._step_deg), abs(short_deg)) < _SLEW_WIDTHS * self._width_deg:
            self._undone_deg2 = kept * self._undone_deg2 + short_deg * self._step_deg
            self._steps_deg2 = kept * self._steps_deg2 + self._step_deg**2
        off_deg = abs(signed_deg(reported.azimuth_deg - self.wanted.azimuth_deg))
        return off_deg < _FOLLOWING * self._width_deg

    def aim(self, contact: Contact, forecast: Forecast, now_s: float, has_height: bool) -> Pointing:
        sight, width_deg = forecast.sight, forecast.width_deg
        offset = contact.pointer.offset(forecast) if self.dithers else 0j
        depression_deg = None
        if has_height:
            depression_deg = self.proof.aim(now_s, contact.id, sight.depression_deg)
            if depression_deg is None:
                depression_deg = sight.depression_deg + offset.imag * width_deg.imag
            depression_deg = min(max(depression_deg, -90), 90)
        self.wanted = Pointing(sight.azimuth_deg + offset.real * width_deg.real, depression_deg)

        lag = self._undone_deg2 / (self._steps_deg2 + _LAG_PRIOR * self._width_deg**2)
        moved_deg = signed_deg(sight.azimuth_deg - self._boat[1]) * (contact.id == self._boat[0])
        azimuth_deg = self.wanted.azimuth_deg + min(max(lag, 0.0), 1.0) * moved_deg
        self._step_deg = signed_deg(azimuth_deg - self._advised_deg)
        self._advised_deg, self._boat = azimuth_deg, (contact.id, sight.azimuth_deg)
        return Pointing(azimuth_deg, depression_deg)
