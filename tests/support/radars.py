"""Configurations of radars that tests and benchmarks share."""

#: A 77 GHz board with fast chirps and a wide beam, which finds a small boat at about 60 m.
SHORT_RANGE = """
[radar]
carrier_hz = 77e9
bandwidth_hz = 750e6
sample_rate_hz = 10e6
samples_per_chirp = 512
chirps = 128
chirp_interval_s = 60e-6
frame_interval_s = 0.05
beamwidth_deg = 70
elevation_beamwidth_deg = 28
iq = true
receivers = 4
transmit_dbm = 12
antenna_gain_dbi = 10.5
noise_figure_db = 15
loss_db = 3
"""
