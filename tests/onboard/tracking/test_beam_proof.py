import math

import pytest

from nextlook.onboard.tracking.beam_proof import BeamEcho, BeamProof

RANGE_M, ALT_M = 600, 45


def proved(true_width_deg, frame_s=1.48, camera_deg=None):
    """The loop believes its altitude, and aims a beam that it takes for 1° wide."""
    proof, believed_deg = BeamProof(1.0), math.degrees(math.asin(ALT_M / RANGE_M))
    for time_s in (frame_s * frame for frame in range(round(60 / frame_s))):
        aimed_deg = proof.aim(time_s, 1, believed_deg) or believed_deg
        off_deg = 0 if camera_deg else aimed_deg - believed_deg
        echo = BeamEcho(1, 40 - 24 * (off_deg / true_width_deg) ** 2, RANGE_M)
        proof.hear(time_s + frame_s, ALT_M, camera_deg or aimed_deg, echo)
        proof.wanted = not proof.supports(0)
    return proof.supports(0)


@pytest.mark.parametrize("frame_s", [0.05, 1.48])
def test_only_a_beam_that_is_as_narrow_as_configured_proves_itself(frame_s):
    assert proved(1, frame_s)
    assert not proved(20, frame_s)


def test_a_camera_proves_only_the_height_that_it_shows():
    assert proved(20, camera_deg=4.3)
    assert not proved(20, camera_deg=1.4)
