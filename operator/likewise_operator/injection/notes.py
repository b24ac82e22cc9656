"""What injection tells a pod's owner. No note repeats a variable's value, which may hold a credential."""

from dataclasses import dataclass
from enum import StrEnum


class Reason(StrEnum):
    OPTED_OUT = "OptedOut"
    HOST_NETWORK = "HostNetwork"
    WINDOWS = "Windows"
    INVALID_PORTS = "InvalidPorts"
    NO_ROOM = "NoRoom"
    CA_OUT_OF_REACH = "CaOutOfReach"
    SOCKS_PROXY = "SocksProxy"
    PORT_MOVED = "PortMoved"
    OWN_BASE_URL = "OwnBaseUrl"
    STARTS_EARLIER = "StartsEarlier"
    OTHER_EGRESS = "OtherEgress"
    SEVERAL_SOURCES = "SeveralSources"
    NOTHING_ROUTED = "NothingRouted"


@dataclass(frozen=True, slots=True)
class Note:
    reason: Reason
    message: str


class Skip(Exception):
    """The pod must stay as it is."""

    def __init__(self, reason: Reason, why: str) -> None:
        self.note = Note(reason, f"No sidecar: {why}")
