"""What lies before the radar in the middle of one burst."""

from dataclasses import dataclass

from nextlook.trainer.sim.echo import View


@dataclass(frozen=True)
class BurstScene:
    #: One for each boat of the fleet, in its order, with the true beam's error from that boat.
    views: list[View]
    #: Which of them is nearest to the beam.
    nearest: int
    #: Still water in the beam's azimuth, as far off as that boat.
    water: View
    #: The azimuth + i·depression that the frame states, if it states any.
    reported_deg: complex | None
