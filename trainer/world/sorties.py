"""A short sortie among the built-in boats, for the demonstration."""

from nextlook.onboard.planning.survey import Survey
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario


def demo_sortie(seed: int = 0) -> Scenario:
    """Four boats of the stock model's classes, one under way with AIS, a stranger and a buoy."""
    return Scenario(
        seed=seed,
        duration_s=600,
        boat=BoatUnderWay("cabin", heading_deg=40),
        others=(
            BoatUnderWay("launch", offset_m=(130, 170), heading_deg=250),
            BoatUnderWay("dinghy", offset_m=(-150, 60), heading_deg=120),
            BoatUnderWay("yacht", offset_m=(60, -180), heading_deg=310),
            BoatUnderWay("marker", offset_m=(-90, -110)),
            BoatUnderWay(
                "launch-twin",
                offset_m=(230, -120),
                heading_deg=100,
                speed_mps=2,
                turn_deg_per_s=0.4,
                reports="ais",
                cued=False,
            ),
        ),
        aircraft=Aircraft(200, 900, 20, frames="profile", pose_rate_hz=10),
        survey=Survey(),
    )
