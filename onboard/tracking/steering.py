"""Where advice has sent the beam, and whether the beam went there."""

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.tracking.beam_proof import BeamProof
from nextlook.onboard.tracking.contact import Contact
from nextlook.onboard.tracking.forecast import Forecast
from nextlook.onboard.tracking.gimbals import Pointing

# A gimbal that follows advice comes this near it, in beamwidths.
_FOLLOWING = 0.5


class Steering:
    def __init__(self, radar: Radar) -> None:
        #: The latest advice, which stands in for angles that nothing reports.
        self.advised: Pointing | None = None
        #: False for a fixed antenna, and for a radar that learns nothing from a swaying beam.
        self.dithers = True
        self.proof = BeamProof(radar.beamwidths_deg[1])
        self._width_deg = radar.beamwidth_deg

    def is_followed(self, reported: Pointing | None) -> bool:
        if self.advised is None or reported is None:
            return self.advised is not None
        off_deg = abs(signed_deg(reported.azimuth_deg - self.advised.azimuth_deg))
        return not reported.fixed and off_deg < _FOLLOWING * self._width_deg

    def aim(self, contact: Contact, forecast: Forecast, now_s: float, knows_height: bool) -> None:
        sight, width_deg = forecast.sight, forecast.width_deg
        offset = contact.pointer.offset(forecast) if self.dithers else 0j
        depression_deg = None
        if knows_height:
            depression_deg = self.proof.aim(now_s, contact.id, sight.depression_deg)
            if depression_deg is None:
                depression_deg = sight.depression_deg + offset.imag * width_deg.imag
            depression_deg = min(max(depression_deg, -90), 90)
        self.advised = Pointing(sight.azimuth_deg + offset.real * width_deg.real, depression_deg)
