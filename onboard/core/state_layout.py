"""What the pipeline remembers, class by class. A subclass also has the attributes of its bases.

Dataclasses and named tuples are saved by their fields, and need no entry. Nor does what never
changes in flight: the configuration, the model and the mission. A test holds this to the source.
"""

#: Of the way in which values are written. Each saved state also lists the attributes that it has.
VERSION = 2

SAVED = {
    "firmware_iface.decoder:Decoder": "",
    "firmware_iface.devices.adc:Cutter": "size _held",
    "firmware_iface.devices.ais:AisReader": "_unfinished",
    "firmware_iface.devices.cube:Cube": "_axes _q_first _zero _wrapped _frames",
    "firmware_iface.devices.cube:CubeDecoder": (
        "waveform _cube _variable _file_bytes _held _cutter _shape _dtype _fortran skipped_bytes "
        "complaint"
    ),
    "firmware_iface.devices.dca1000:Dca1000Decoder": (
        "waveform _given _knows_order _knows_layout _layout _packets _start _source _settled "
        "_offset_binary _frames _dropped_bytes skipped_bytes"
    ),
    "firmware_iface.devices.dca1000_packets:Reassembler": (
        "skipped_bytes _frame_bytes _stream _usual _open _next _reached _done"
    ),
    "firmware_iface.devices.infineon:InfineonDecoder": "frame_bytes",
    "firmware_iface.devices.mavlink:MavlinkDecoder": (
        "_system _component vehicle heard commanded answered _other_systems _fix_state _failsafe "
        "_estimator_is_sure _beats_without_estimator"
    ),
    "firmware_iface.devices.mavlink:TlogDecoder": "",
    "firmware_iface.devices.mavlink_packets:MavlinkPackets": "_systems",
    "firmware_iface.devices.nmea:_Recent": "_max_age_s _value _day_s",
    "firmware_iface.devices.nmea:NmeaDecoder": (
        "_ais _variation_deg _fix_day_s _made_up _unix_s _alt_m _north_east_mps"
    ),
    "firmware_iface.devices.operator:OperatorDecoder": "_line skipped_bytes",
    "firmware_iface.devices.raw:RawDecoder": (
        "_sync _trailer _header_bytes _dtype _adc_bits _components _channel _axes waveform _words"
        " frame_bytes _sequence _time _azimuth _depression _frames _cutter"
    ),
    "firmware_iface.devices.scanning:ScanningDecoder": (
        "_start_bytes _filler _buffer _awaited_bytes skipped_bytes"
    ),
    "firmware_iface.devices.ti_mmwave:TiMmwaveDecoder": "_subframes complaint",
    "firmware_iface.devices.vectornav:VectorNavDecoder": "_heading_ref _geoid_height_m _clock",
    "firmware_iface.devices.xsens:XsensDecoder": "_heading_ref _geoid_height_m",
    "firmware_iface.framing:Deframer": "skipped_bytes _sync _live _buffer _searched",
    "firmware_iface.native:NativeDecoder": "_deframer skipped_bytes",
    "firmware_iface.team_link:TeamDecoder": "_deframer skipped_bytes",
    "onboard.core.adviser:Adviser": (
        "navigation team _config scanner _tracker _roster _work gauge _guard _still _directed "
        "_encounters _team_encounter _crowded_s _time_s _news _own _reply _bin_m mission"
    ),
    "onboard.core.attention:Attention": "_interval_s _beam_rad _reach_m",
    "onboard.core.clock:_Clock": "offset_s _recent_s window_start_s",
    "onboard.core.clock:Timeline": "_clocks _utc_clocks _latest_s _told_utc_offset_s",
    "onboard.core.dossier:Dossier": (
        "contact encounter encounter_number answer facts given_up_m first passed_over "
        "_looks_per_sector _looks_per_cell _extents_m length_m _worths _settled _bearing_deg "
        "_heading_deg"
    ),
    "onboard.core.guard:Guard": "_settings _gauge _own _fix_s _goal _evading",
    "onboard.core.intake:Intake": (
        "_inputs decoders traffic origin_s now_s garbled_s _frame_delay_s timeline"
    ),
    "onboard.core.one_boat:OneBoat": "_tracker _roster _navigation _report",
    "onboard.core.pipeline:Pipeline": (
        "intake model_news _config adviser _counts _statuses _recent _radar_port _silent_at_s"
    ),
    "onboard.core.roster:Roster": "_tracker _dossiers",
    "onboard.core.senses:Senses": "intake navigation",
    "onboard.core.sortie:Sortie": (
        "_config _survey _tracker _roster _navigation _pursuits _started_s _ais_s _planned_s "
        "_circuit_s _chosen_s _course _first_mmsi _attention _range_m _planner"
    ),
    "onboard.dsp.doppler:DopplerMap": (
        "_radar _expected_mps _whole _width first_bin _cells _live _channels power _gain"
    ),
    "onboard.planning.encounter:Encounter": (
        "looks_per_sector teamwork _looks _mission _policy _belief _first _last _weighed _proposed"
    ),
    "onboard.planning.greedy:InformationPerSecond": "_goal _gain _grounds",
    "onboard.planning.policy:Policy": "settings",
    "onboard.planning.simple:Hover": "",
    "onboard.planning.simple:Orbit": "_row",
    "onboard.planning.simple:PaperOrder": "_left_deg",
    "onboard.planning.simple:BestUnseen": "",
    "onboard.planning.simple:_SectorBySector": "_looks _goal",
    "onboard.planning.simple:Coverage": "",
    "onboard.planning.simple:RandomSector": "_random",
    "onboard.planning.sortie:SortiePlanner": (
        "_router _reach_m _speed_mps _legs_m _times_s _clear_m"
    ),
    "onboard.planning.standoff:Surroundings": (
        "_settings _own_mps _hazards _fence _boats_m _boats_mps _needed_m _roomy_m"
    ),
    "onboard.recognition.belief:Belief": "",
    "onboard.recognition.beliefs:Beliefs": (
        "vantages coverage looks _sums _places probabilities doubt signs _scales _rule _steering "
        "_aspects _verdicts"
    ),
    "onboard.recognition.classifiers.ks:KsBelief": "_classifier _sums _counts",
    "onboard.recognition.classifiers.paper_cnn:PaperNetworkBelief": (
        "_classifier _rule _views probabilities"
    ),
    "onboard.recognition.classifiers.pooled:PooledBelief": (
        "_pooled _rule _pooled_sum probabilities _aspect_deg"
    ),
    "onboard.recognition.classifiers.sector:SectorBelief": "_table _order _sums",
    "onboard.recognition.joint_belief:JointBelief": "beliefs row left_to_others probabilities",
    "onboard.team.encounter:TeamEncounter": "_team _fusion",
    "onboard.team.fusion:Fusion": "_settled _belief",
    "onboard.team.team:Team": (
        "node moves peers strangers_s target searching_deg _own _ended_launches _ahead_s _unsent "
        "_sent_s _resent_s _code_sizes _model"
    ),
    "onboard.tracking.beam_proof:BeamProof": (
        "wanted _width_deg _level _advised_deg _strengths_db _probe_s _next_s _passed"
    ),
    "onboard.tracking.compasses:_Compass": (
        "name rank history frozen heard_s _heading_deg _turn_deg _changed_s _reversals _repeated"
    ),
    "onboard.tracking.compasses:Compasses": "_by_source",
    "onboard.tracking.contact:Contact": (
        "id track origin pointer seen_s missed_s tentative unexplained lost centred mmsi fix_s "
        "floor length_m _extents_m _full_extents_m _extents_s _prediction"
    ),
    "onboard.tracking.forecast:Forecast": (
        "track sight range_m width_m width_deg _rows modes _offsets _variances _range_variance "
        "_rate_span_mps _repeats"
    ),
    "onboard.tracking.gimbals:_Mount": "reports votes _earlier",
    "onboard.tracking.gimbals:Gimbals": "fault _antenna _compasses _mounts",
    "onboard.tracking.height:HeightGauge": (
        "_settings _proof _level_m _measured_level_m _sigma_m _time_s _had_altitude"
    ),
    "onboard.tracking.kalman:Track": (
        "time_s place modes mean offsets covariances velocity_mps sigma_m sigma_mps _drift_mps "
        "at_rest height"
    ),
    "onboard.tracking.navigation:_RateMeter": "rate_hz _start_s _count",
    "onboard.tracking.navigation:Navigation": (
        "located _config _lag_s _fixes _compasses gimbals ais _states _unused _attitude_rate "
        "_mirrored"
    ),
    "onboard.tracking.pointer:Pointer": "_turn _turned_s _offset _unswept _loss_db",
    "onboard.tracking.poses:History": "times_s samples _limit",
    "onboard.tracking.poses:Fixes": "fixes frozen _last _unseen_m _fixes_are_whole",
    "onboard.tracking.scan:Scanner": (
        "_radar _offset_m _gain _max_length_m model_bin_m model_span_bins last_search"
    ),
    "onboard.tracking.steering:Steering": (
        "wanted dithers proof _width_deg _advised_deg _step_deg _boat _undone_deg2 _steps_deg2"
    ),
    "onboard.tracking.tracker:Tracker": (
        "contacts focus designation candidates_m scan water steering _radar _surveys _scanner "
        "_numbers _time_s _lost_s"
    ),
    "onboard.tracking.vessels:AisPicture": "_reports _facts",
    "onboard.tracking.water:Water": (
        "_level_m _planner _flies _beam_rad _unmeasured_m _assumed error measured_s _had_altitude"
    ),
}

#: Attributes that are not state. Restoring leaves them as the constructor made them.
REBUILT = {
    "firmware_iface.devices.mavlink_packets:MavlinkPackets": "_readers",
    "firmware_iface.devices.nmea:NmeaDecoder": "_readers",
    "firmware_iface.devices.scanning:ScanningDecoder": "_find_start",
    "onboard.core.adviser:Adviser": "watcher",
    "onboard.core.pipeline:Pipeline": "_constants",
}
