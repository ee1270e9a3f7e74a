import subprocess
import sys
from datetime import UTC, datetime

import pyais
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from nextlook.firmware_iface.samples import Attitude, Position, Vessel
from tests.support import real_data
from tests.support.streams import (
    decode,
    decode_every_way,
    edited_fields,
    field_edits,
    of_type,
    roll_pitch_heading,
    sentence,
    velocity,
)

# The count, first and last of: true headings, positions, and AIS reports.
CAPTURES = {
    "merrimac_gofree": [
        (1375, 181.7 + 0.6, 181.9 + 0.6),
        (284, (53.1801916667, 5.428375), (53.1802683333, 5.4284316667)),
        (
            1322,
            (244730036, 53.36018, 5.217555, 0, None),
            (245923000, 53.054813, 5.400128, 246.1, None),
        ),
    ],
    "saab_r4": [
        (12, 4.0, 4.1),
        (24, (50.21318, -8.11466), (50.21321, -8.11466)),
        (
            14,
            (244707571, 50.231142, -8.143515, 43.2, 43),
            (244121341, 50.213215, -8.114665, 2.5, 4),
        ),
    ],
    "oxts_pashr": [
        (104, 10.51, 74.79),
        (44, (42.0955579333, -88.0340185), (42.0956421167, -88.0338319)),
    ],
    "skytraq_ths": [
        (18, 244.28, 244.67),
        (18, (44.0687851033, -121.3140639617), (44.0687851033, -121.3140639617)),
    ],
}
PLACE = "3345.0000,S,07030.0000,W"


def rmc(time="120000", date="311225", variation=",", status="A"):
    return f"GPRMC,{time},{status},{PLACE},10.0,90.0,{date},{variation},A"


def gga(time="120000", quality=1):
    return f"GNGGA,{time},{PLACE},{quality},09,0.9,52.5,M,30.0,M,,STATION"


def read(*texts):
    return decode("nmea", b"".join(map(sentence, texts)))


def capture(name):
    data = real_data(f"captures/nmea-ais/{name}.nmea").read_bytes()
    return decode_every_way("nmea", data, bytewise_bytes=None)


def ais_payload(**fields):
    report = {"type": 1, "mmsi": 235000001, "lat": -33.75, "lon": 151.25} | fields
    return pyais.encode_dict(report)[0].split(",")[5]


def read_ais(*texts):
    return decode("nmea", b"".join(sentence(text, "!") for text in texts))


@pytest.mark.parametrize("name", CAPTURES)
def test_real_captures(name):
    samples = capture(name)
    found = [
        [s.heading_deg for s in of_type(Attitude, samples) if s.heading_ref == "true"],
        [(s.lat_deg, s.lon_deg) for s in of_type(Position, samples)],
        [
            (s.mmsi, s.lat_deg, s.lon_deg, s.course_deg, s.heading_deg)
            for s in of_type(Vessel, samples)
        ],
    ]
    for rows, (count, first, last) in zip(filter(None, found), CAPTURES[name], strict=True):
        assert (len(rows), rows[0], rows[-1]) == (
            count,
            approx(first, abs=1e-9),
            approx(last, abs=1e-9),
        )
    if name == "merrimac_gofree":
        assert sum(report[-1] is None for report in found[2]) == 783
    if name == "oxts_pashr":
        last = [s for s in of_type(Attitude, samples) if s.roll_deg is not None][-1]
        assert roll_pitch_heading(last) == (0.29, -0.14, 74.42)
        assert last.time_s == approx(
            datetime(2014, 2, 19, 20, 41, 35, 960000, UTC).timestamp(), abs=1e-4
        )


def test_real_capture_with_blank_fields():
    samples = capture("hemisphere_hdt")
    headings, last = of_type(Attitude, samples), of_type(Position, samples)[-1]
    assert (len(headings), headings[-1].heading_deg) == (215 - 211, 274.11)
    assert (last.lat_deg, last.lon_deg, last.alt_m) == (42.36372587, -71.0323966783, 6.914)
    assert last.time_s == datetime(2018, 9, 7, 19, 41, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("texts", "heading_deg", "heading_ref"),
    [
        (["HCHDG,358.0,1.0,E,4.0,E"], 3, "true"),
        (["HCHDG,2.0,1.0,W,4.0,W"], 357, "true"),
        (["HCHDG,100.0,1.5,W,,"], 98.5, "magnetic"),
        (["HCHDM,100.0,M"], 100, "magnetic"),
        ([rmc(variation="3.0,W"), "HCHDM,100.0,M"], 97, "true"),
        ([rmc(variation="3.0,E"), "HCHDG,100.0,,,,"], 103, "true"),
        ([rmc(variation="0.0,E"), "HCHDM,100.0,M"], 100, "magnetic"),
        ([rmc(variation="3.0,E"), "HEHDT,360.0,T"], 0, "true"),
        (["GNTHS,77.5,A"], 77.5, "true"),
    ],
)
def test_magnetic_is_never_taken_for_true(texts, heading_deg, heading_ref):
    assert read(*texts)[-1] == Attitude(heading_deg=heading_deg, heading_ref=heading_ref)


@pytest.mark.parametrize(
    "text",
    [
        "GNTHS,77.5,V",
        "GNTHS,77.5,S",
        "HEHDT,,T",
        "HEHDT,400.0,T",
        "HEHDT,inf,T",
        rmc(status="V"),
        rmc().replace("GPRMC", "PGRMC"),
        gga(quality=0),
        gga().replace("3345", "3375"),
        gga().replace("3345", "9145"),
        gga().replace(",S,", ",,"),
        f"GPGGA,120000,{PLACE}",
        "PASHR,POS,0,06,214619.00,3722.385158,N,12159.833768,W,00043.110",
        "PASHR",
    ],
)
def test_sentences_that_say_nothing_usable(text):
    assert read(text) == []


def test_a_checksum_is_required_in_either_case():
    good = sentence("HEHDT,4.0,T")
    assert decode("nmea", good.replace(b"4.0", b"5.0") + good[:-5] + b"\r\n") == []
    assert len(decode("nmea", b"\\s:quay*00\\" + good[:-4] + good[-4:].lower())) == 1


def test_altitude_and_velocity_are_borrowed_only_while_fresh():
    vtg = "GPVTG,180.0,T,,M,,N,36.0,K,A"
    first, second, third, late = read(gga(), rmc(), vtg, gga("120001"), gga("120009"))
    assert (first.lat_deg, first.lon_deg, velocity(first)) == (-33.75, -70.5, (None, None, None))
    assert (second.alt_m, *velocity(second)) == approx((52.5, 0, 5.14444, None), abs=1e-4)
    assert velocity(third) == approx((-10, 0, None), abs=1e-9)
    assert velocity(late) == (None, None, None)
    assert read(gga(), rmc("120009"))[-1].alt_m is None


def test_time_needs_a_date_and_crosses_midnight_both_ways():
    midnight_s = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
    texts = gga("235958"), rmc("235959"), gga("000000.5"), rmc("000001", "010126"), gga("235959.5")
    expected = [None, midnight_s - 1, midnight_s + 0.5, midnight_s + 1, midnight_s - 0.5, None]
    assert [sample.time_s for sample in read(*texts, gga("060000"))] == expected


@given(
    st.sampled_from([1, 2, 3, 18, 19]),
    st.floats(1, 89),
    st.floats(-179, 179),
    st.integers(0, 359),
    st.sampled_from(["AIVDM", "AIVDO", "BSVDM"]),
)
def test_ais_class_a_and_b(kind, lat_deg, lon_deg, heading_deg, address):
    payload = ais_payload(
        type=kind, lat=lat_deg, lon=lon_deg, heading=heading_deg, speed=10, course=45.5
    )
    (vessel,) = read_ais(f"{address},1,1,,A,{payload},0")
    assert (vessel.mmsi, vessel.heading_deg, vessel.course_deg) == (235000001, heading_deg, 45.5)
    assert (vessel.lat_deg, vessel.lon_deg, vessel.speed_mps) == approx(
        (lat_deg, lon_deg, 5.144444), abs=1e-5
    )


def test_ais_unknowns():
    unknown, lost = ais_payload(heading=511, course=360, speed=102.3), ais_payload(lat=91, lon=181)
    payloads = unknown, lost, unknown[:20]
    assert read_ais(*(f"AIVDM,1,1,,A,{payload},0" for payload in payloads)) == [
        Vessel(mmsi=235000001, lat_deg=-33.75, lon_deg=151.25)
    ]


def test_ais_parts_interleave_and_orphans_are_dropped():
    def parts(mmsi, group):
        payload = ais_payload(type=19, mmsi=mmsi)
        return f"AIVDM,2,1,{group},{payload[:15]},0", f"AIVDM,2,2,{group},{payload[15:]},0"

    a, b, c = parts(1, "1,A"), parts(2, "1,B"), parts(3, "1,A")
    vessels = read_ais(a[1], c[0], a[0], b[0], a[1], b[1], b[1])
    assert [(vessel.mmsi, vessel.lat_deg) for vessel in vessels] == [(1, -33.75), (2, -33.75)]


def test_a_second_part_that_looks_like_a_report_is_not_one():
    assert read_ais(f"AIVDM,2,2,1,A,{ais_payload()},0") == []


def test_only_the_latest_unfinished_messages_are_kept():
    payload = ais_payload()
    groups = [f"{number},{channel}" for channel in "AB1" for number in range(10)]
    heads = [f"AIVDM,2,1,{group},{payload[:15]},0" for group in groups]
    tails = [f"AIVDM,2,2,{group},{payload[15:]},0" for group in groups]
    assert len(read_ais(*heads, *tails)) == 20


def test_pyais_is_not_imported_without_ais():
    code = (
        "import sys; from nextlook.firmware_iface.decoder import make_decoder;"
        f"assert make_decoder('nmea', {{}}).feed({sentence(gga())!r});"
        "assert 'pyais' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "text",
    [
        rmc(variation="3.0,E"),
        gga(),
        "GPVTG,180.0,T,,M,5.0,N,9.3,K,A",
        "GPZDA,120000,31,12,2025,00,00",
        "HCHDG,358.0,1.0,E,4.0,E",
        "PASHR,120000.0,10.5,T,1.5,-2.5,0,0.1,0.1,0.5,1,1",
        f"AIVDM,1,1,,A,{ais_payload()},0",
    ],
)
@given(field_edits)
def test_damage_under_a_good_checksum_stays_in_range(text, changes):
    samples = read(rmc(), edited_fields(text, changes), "HCHDM,1.0,M", gga())
    assert samples[-1].lat_deg == -33.75


@given(
    st.sampled_from("1235BCH"),
    st.text([chr(c) for c in (*range(48, 88), *range(96, 120))], min_size=27),
)
def test_any_ais_payload_stays_in_range(kind, rest):
    kinds = [type(each) for each in read_ais(f"AIVDM,1,1,,A,{kind}{rest},0")]
    assert len(kinds) == len(set(kinds))


@pytest.mark.parametrize(
    ("fields", "velocity_mps"), [("0.0,0.0,030526,999.9,E", 0), ("999.9,999.9,030526,,", None)]
)
def test_a_field_of_nines_is_unknown_and_the_fix_is_kept(fields, velocity_mps):
    data = sentence(f"GPRMC,140500.00,A,3446.800,S,13828.800,E,{fields},A") + sentence("HCHDM,5,M")
    fix, heading = decode("nmea", data)
    assert (fix.lat_deg, fix.north_mps, heading.heading_ref) == (-34.78, velocity_mps, "magnetic")


@pytest.mark.parametrize(("quality", "mode", "fixes"), [(4, "", 2), (7, "", 0), (8, ",S", 0)])
def test_a_typed_or_simulated_fix_is_no_fix(quality, mode, fixes):
    gga = sentence(f"GPGGA,140500.00,3446.800,S,13828.800,E,{quality},08,1.0,12.0,M,0,M,,")
    rmc = sentence(f"GPRMC,140500.00,A,3446.800,S,13828.800,E,0,0,030526,,{mode}")
    assert len(decode("nmea", gga + rmc)) == fixes
    assert len(decode("nmea", rmc)) == (mode == "")


def test_static_reports_give_name_type_and_size():
    size = {"to_bow": 15, "to_stern": 6, "to_port": 3, "to_starboard": 4, "ship_type": 52}
    reports = [
        {"type": 5, "shipname": "TERN"} | size,
        {"type": 24, "partno": 0, "shipname": "GULL"},
        {"type": 24, "partno": 1} | size,
    ]
    lines = [line for each in reports for line in pyais.encode_dict(each | {"mmsi": 235_000_001})]
    facts = decode("nmea", "\r\n".join(lines).encode())
    assert [(each.name, each.ship_type, each.length_m, each.beam_m) for each in facts] == [
        ("TERN", 52, 21, 7),
        ("GULL", None, None, None),
        (None, 52, 21, 7),
    ]
