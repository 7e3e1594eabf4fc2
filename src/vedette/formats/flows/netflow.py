"""NetFlow 5, NetFlow 9 and IPFIX datagrams, written out as a Zeek log.

Most exporters report each direction of a conversation apart, so the two halves are put together again.
An IPFIX biflow (RFC 5103) has both in one record.
"""

from dataclasses import dataclass

from netflume import Decoder, Flow
from netflume.parse import TemplateStore

from vedette.core.errors import InputError
from vedette.formats.flows.records import FIN, ICMP, PUSH, RESET, SYN, TCP, UDP

MOST_WAITING = 100_000
MOST_TEMPLATES = 200

ZEEK_HEADER = (
    "#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tduration\thistory"
    "\torig_pkts\torig_ip_bytes\tresp_pkts\tresp_ip_bytes\n"
)
_ICMP6 = 58
_REVERSE = "e29305.{}"
"""The reverse of an element has the same number, under this enterprise's."""
_FLAGS, _PACKETS, _OCTETS = (6,), (2, 86), (1, 85)
_NAMES = {TCP: "tcp", UDP: "udp", ICMP: "icmp", _ICMP6: "icmp"}
_Ends = tuple[str, int, str, int, int]
"""An address and port, the other address and port, and the protocol."""


@dataclass(slots=True)
class _Half:
    start_s: float
    end_s: float
    flags: int = 0
    packets: int = 0
    size: int = 0

    def add(self, more: "_Half") -> None:
        self.start_s, self.end_s = min(self.start_s, more.start_s), max(self.end_s, more.end_s)
        self.flags |= more.flags
        self.packets += more.packets
        self.size += more.size


class FlowCollector:
    def __init__(self) -> None:
        self._decoder = Decoder(track_sequence=False, track_sampling=False)
        self._decoder.templates = TemplateStore(MOST_TEMPLATES)
        self._halves: dict[_Ends, _Half] = {}
        self._have_waited: set[_Ends] = set()

    def take(self, datagram: bytes, exporter: str, now_s: float) -> None:
        """Collect the flows of a datagram. Raise InputError with the reason if it is of no use."""
        if len(self._halves) >= MOST_WAITING:
            raise InputError(f"Over {MOST_WAITING:,} flows are waiting to be judged.")
        deferred = self._decoder.stats["deferred"]
        message = self._decoder.decode(datagram, exporter)
        self._decoder.take_events()
        if message is None:
            raise InputError("It is not NetFlow 5, NetFlow 9 or IPFIX, or it is damaged.")
        # Routers often have no clock. The time of export is taken to be now.
        sent_s = message.header["unix_secs"]
        try:
            for flow in message.typed_flows(sent_s):
                self._add(flow, now_s - min(max(sent_s - flow.start, 0), 86_400))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError("A field is of the wrong kind for its name.") from error
        if self._decoder.stats["deferred"] > deferred:
            raise InputError("Its template has not come yet. Exporters repeat them every few minutes.")

    def log(self) -> bytes:
        """Return the collected flows as a Zeek log, or b"". A lone half waits one call for its other."""
        lines, halves, waiting = [], self._halves, {}
        while halves:
            ends, half = halves.popitem()
            other_ends = _turned(ends)
            other = halves.pop(other_ends, None)
            if other is None and ends not in self._have_waited:
                waiting[ends] = half
            elif other and _precedence(other_ends, other) < _precedence(ends, half):
                lines.append(_line(other_ends, other, half))
            else:
                lines.append(_line(ends, half, other or _Half(half.start_s, half.end_s)))
        self._halves, self._have_waited = waiting, set(waiting)
        return "".join([ZEEK_HEADER, *sorted(lines)]).encode() if lines else b""

    def _add(self, flow: Flow, start_s: float) -> None:
        if not (flow.src_addr and flow.dst_addr):
            return
        protocol = int(flow.proto or 0)
        ports = (int(flow.src_port or 0), int(flow.dst_port or 0)) if protocol in (TCP, UDP) else (0, 0)
        ends = str(flow.src_addr), ports[0], str(flow.dst_addr), ports[1], protocol
        end_s = start_s + (flow.duration or 0)
        forward = (int(count or 0) for count in (flow.tcp_flags, flow.packets, flow.octets))
        flags, packets, size = (_reverse(flow, numbers) for numbers in (_FLAGS, _PACKETS, _OCTETS))
        halves = {ends: _Half(start_s, end_s, *forward)}
        if packets or size:
            # Either end of a biflow may be called its source, even one that sent nothing.
            halves = {key: half for key, half in halves.items() if half.packets or half.size}
            halves[_turned(ends)] = _Half(start_s, end_s, flags, packets, size)
        for key, half in halves.items():
            self._halves.setdefault(key, _Half(start_s, end_s)).add(half)


def _reverse(flow: Flow, numbers: tuple[int, ...]) -> int:
    return next((int(value) for number in numbers if (value := flow.get(_REVERSE.format(number)))), 0)


def _turned(ends: _Ends) -> _Ends:
    return *ends[2:4], *ends[:2], ends[4]


def _precedence(ends: _Ends, half: _Half) -> tuple[bool, float, int]:
    """Rank lower the side that began. Clocks are coarse, so a well-known port is the better sign."""
    return ends[1] < 1024, round(half.start_s, 1), -ends[1]


def _line(ends: _Ends, sent: _Half, reply: _Half) -> str:
    def letters(half: _Half, alphabet: str) -> str:
        return "".join(
            letter
            for letter, flag in zip(alphabet, (SYN, PUSH, FIN, RESET), strict=True)
            if half.flags & flag
        )

    start_s = min(sent.start_s, reply.start_s)
    duration_s = max(sent.end_s, reply.end_s) - start_s
    history = letters(sent, "SDFR") + letters(reply, "hdfr") or "-"
    cells = f"{start_s:.3f}", *ends[:4], _NAMES.get(ends[4], ends[4]), f"{duration_s:.3f}", history
    return "\t".join(map(str, (*cells, sent.packets, sent.size, reply.packets, reply.size))) + "\n"
