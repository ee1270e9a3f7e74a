"""What this aircraft knows of the others: who is there, what they saw, and what they lack."""

import dataclasses
import hashlib
import math
from dataclasses import dataclass, field

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import Place
from nextlook.onboard.recognition.belief import Look
from nextlook.onboard.recognition.model import Model
from nextlook.onboard.team.fusion import classifier_for
from nextlook.onboard.team.report import RECEIPT_LOOKS, Evidence, Report

MAX_AIRCRAFT = 5

# Each aircraft's looks of the last five or six minutes. They are forgotten a quarter at a time.
_KEPT_LOOKS, _FORGOTTEN_LOOKS = 256, 64
_ENCOUNTER_BITS = 20
# Two tracks are of one boat once this near, and until this far apart.
_SAME_TARGET_M, _OTHER_TARGET_M = 25.0, 50.0
_SILENT_S = 8.0
_HEARTBEAT_S = 2.0
# A look that is not acknowledged this long after it was made is sent again.
_RESEND_S = 1.0
# Keeps five aircraft within what a 57,600 baud radio carries.
_RESENT_LOOKS = 4


@dataclass(slots=True)
class Member:
    """One aircraft in one of its encounters."""

    epoch: int
    looks: dict[int, Evidence] = field(default_factory=dict)
    #: The lowest sequence number that still counts.
    oldest: int = 0
    #: Its latest report that proved to be fresh, and when that came.
    report: Report | None = None
    heard_s: float = -math.inf
    same_target: bool = False

    def keep(self, evidence: Evidence) -> None:
        steps = (evidence.sequence - _KEPT_LOOKS) // _FORGOTTEN_LOOKS + 1
        self.oldest = max(self.oldest, steps * _FORGOTTEN_LOOKS)
        self.looks[evidence.sequence] = evidence
        self.looks = {number: each for number, each in self.looks.items() if number >= self.oldest}

    def receipt(self) -> tuple[int, int]:
        missing = self.oldest
        while missing in self.looks:
            missing += 1
        return missing, sum((missing + bit in self.looks) << bit for bit in range(RECEIPT_LOOKS))


class Team:
    """Looks are taken only from reports that name this aircraft's present epoch.

    A recording of an earlier encounter cannot do that, however genuine its signature.
    """

    def __init__(self, node: int, launch: int, model: Model, *, moves: bool = True) -> None:
        self.node = node
        #: A radar on a tower shares its looks, but takes no share of the flying.
        self.moves = moves
        self.peers: dict[int, Member] = {}
        #: Nodes that were heard with another model, and when.
        self.strangers_s: dict[int, float] = {}
        self.target: Place | None = None
        self.searching_deg: float | None = None
        self._own = Member(launch << _ENCOUNTER_BITS)
        self._ended_launches: list[int] = []
        # The team's time is that of whoever has been running longest.
        self._ahead_s = 0.0
        self._unsent: list[int] = []
        self._sent_s = self._resent_s = -math.inf
        self.use(model)

    def use(self, model: Model) -> None:
        parts = {part.imaged: part for part in (model, model.companion) if part}
        self._code_sizes = {kind: classifier_for(model, imaged=kind).code_size for kind in parts}
        self._model = hashlib.sha256(model.to_bytes()).digest()[:4]
        self.restart()

    def restart(self) -> None:
        """Forget the target, and everyone's looks at it."""
        self._own = Member(self._own.epoch + 1)
        self.peers = {node: Member(peer.epoch) for node, peer in self.peers.items()}
        self.target = self.searching_deg = None
        self._unsent = []
        self._sent_s = -math.inf

    def add(self, look: Look, code: Floats) -> None:
        sequence = self._own.oldest + len(self._own.looks)
        look = dataclasses.replace(look, time_s=(look.time_s or 0.0) + self._ahead_s)
        self._own.keep(Evidence.of(sequence, look, code))
        self._unsent = [sequence]

    def hear(self, body: bytes, now_s: float) -> None:
        if (report := Report.from_bytes(body)) is None:
            return
        if report.epoch >> _ENCOUNTER_BITS in (
            self._own.epoch >> _ENCOUNTER_BITS,
            *self._ended_launches,
        ):
            return
        if report.model != self._model or report.node == self.node:
            self.strangers_s[report.node] = now_s
            return
        fresh = self._own.epoch in report.receipts
        peer = self._member(report, now_s, fresh=fresh)
        if peer is None or not fresh:
            return
        self._ahead_s = max(self._ahead_s, report.time_s - now_s)
        if peer.report is None or report.time_s > peer.report.time_s:
            peer.report, peer.heard_s = report, now_s
            self._match(peer)
        if report.evidence and self._code_sizes.get(report.evidence.look().imaged) == len(
            report.evidence.code()
        ):
            peer.keep(report.evidence)

    def aim(self, target: Place, now_s: float) -> None:
        """Say where this aircraft's track puts the boat."""
        self.target = target
        for peer in self.peers.values():
            if now_s - peer.heard_s < _HEARTBEAT_S:
                self._match(peer)

    def looks(self) -> list[Evidence]:
        members = [self._own, *(peer for peer in self.peers.values() if peer.same_target)]
        return [evidence for member in members for evidence in member.looks.values()]

    def partners(self, now_s: float) -> dict[int, Report]:
        """The latest report of each aircraft that is heard, and is on the same target."""
        return {
            node: peer.report
            for node, peer in sorted(self.peers.items())
            if peer.report and peer.same_target and now_s - peer.heard_s < _SILENT_S
        }

    def faults(self, now_s: float) -> list[str]:
        return [
            f"node {node} has {'our number' if node == self.node else 'another model'}: ignored"
            for node, heard_s in self.strangers_s.items()
            if now_s - heard_s < _SILENT_S
        ]

    def reports(self, now_s: float) -> list[Report]:
        """What is due to be sent: a new look, looks that were lost, or else a heartbeat."""
        numbers, self._unsent = self._unsent, []
        if now_s - self._resent_s >= _RESEND_S and (lost := self._lost(now_s)):
            self._resent_s = now_s
            numbers += [number for number in lost if number not in numbers]
        if not numbers and now_s - self._sent_s < _HEARTBEAT_S:
            return []
        self._sent_s = now_s
        receipts = {peer.epoch: peer.receipt() for peer in self.peers.values()}
        identity = self.node, self._own.epoch, self._model, now_s + self._ahead_s
        looks: list[Evidence | None] = [self._own.looks[number] for number in numbers]
        return [
            Report(*identity, self.target, self.searching_deg, receipts, evidence)
            for evidence in looks or [None]
        ]

    def _member(self, report: Report, now_s: float, *, fresh: bool) -> Member | None:
        """Whose report this is; None if it is of an encounter that its sender has left."""
        peer = self.peers.get(report.node)
        if peer is not None and peer.epoch == report.epoch:
            return peer
        if peer is None and len(self.peers) >= MAX_AIRCRAFT - 1:
            quietest = min(self.peers, key=lambda node: self.peers[node].heard_s)
            if now_s - self.peers[quietest].heard_s < _SILENT_S:
                return None
            del self.peers[quietest]
        elif peer is not None:
            launch = peer.epoch >> _ENCOUNTER_BITS
            relaunched = launch != report.epoch >> _ENCOUNTER_BITS
            if (not relaunched and report.epoch < peer.epoch) or (peer.report and not fresh):
                return None
            if relaunched and peer.report:
                self._ended_launches = [*self._ended_launches[-63:], launch]
        self.peers[report.node] = Member(report.epoch)
        return self.peers[report.node]

    def _match(self, peer: Member) -> None:
        if self.target and peer.report and peer.report.target:
            apart_m = abs(self.target.offset_m(peer.report.target))
            peer.same_target = apart_m < (_OTHER_TARGET_M if peer.same_target else _SAME_TARGET_M)

    def _lost(self, now_s: float) -> list[int]:
        lost = set()
        for report in self.partners(now_s).values():
            first, came = report.receipts[self._own.epoch]
            start = max(first, self._own.oldest)
            for number in range(start, start + RECEIPT_LOOKS):
                evidence = self._own.looks.get(number)
                if evidence and not came >> min(number - first, RECEIPT_LOOKS) & 1:
                    made_s = evidence.look().time_s or 0.0
                    if made_s < report.time_s - _RESEND_S:
                        lost.add(number)
        return sorted(lost)[:_RESENT_LOOKS]
