import pytest

from nextlook.onboard.logs.differences import as_far_as, differences


@pytest.mark.parametrize(
    ("key", "flown", "tipped", "changed"),
    [
        ("snr_db", 31.65, 31.64, 31.63),
        ("snr_db", 31.6, 31.61, 31.7),
        ("bearing_deg", 359.99, 0.0, 0.01),
        ("lat_deg", -34.9000001, -34.9000002, -34.900001),
        ("distance_m", 310.5, 310.6, 310.7),
        ("llr", 2.5, 2.5001, 2.6),
        ("probabilities", {"boat_m": 0.5}, {"boat_m": 0.50001}, {"boat_m": 0.6}),
        ("contacts", [{"length_m": 9.1}], [{"length_m": 9.2}], [{"length_m": 9.3}]),
    ],
)
def test_only_a_last_digit_may_differ(key, flown, tipped, changed):
    assert differences({key: flown}, {key: tipped}) == [key]
    assert differences({key: flown}, {key: tipped}, rounding=True) == []
    assert differences({key: flown}, {key: changed}, rounding=True) == [key]


def test_a_key_that_the_flight_lacks_differs_unless_it_is_left_out():
    flown, replayed = {"target": {"mmsi": 1}}, {"target": {"mmsi": 1, "length_m": 9.0}, "own": None}
    assert differences(flown, replayed, rounding=True) == ["target", "own"]
    assert as_far_as(flown, replayed) == flown
