"""The sidecar's ports, which share the pod's network with the app's."""

import re
from itertools import count
from typing import NamedTuple

from likewise_operator.injection.environment import Environment, Json, listed
from likewise_operator.injection.notes import Note, Reason, Skip

ANNOTATION = "likewise.dev/ports"


class Ports(NamedTuple):
    proxy: int = 8787
    admin: int = 8788
    grpc: int = 8789


def choose(annotation: str | None, former: Ports | None, containers: list[Json]) -> tuple[Ports, list[Note]]:
    if annotation:
        return _parse(str(annotation)), []
    taken = {port for container in containers for port in _used_by(container)}
    wanted = former or Ports()
    ports = Ports(*(next(port for port in count(start, 10) if str(port) not in taken) for start in wanted))
    if ports == wanted:
        return ports, []
    moved = f"its proxy, admin and gRPC ports are {ports.proxy}, {ports.admin} and {ports.grpc}"
    return ports, [Note(Reason.PORT_MOVED, f"The app has one of the sidecar's usual ports, so {moved}.")]


def _parse(text: str) -> Ports:
    if found := re.fullmatch(" *([0-9]{4,5}) *, *([0-9]{4,5}) *, *([0-9]{4,5}) *", text):
        ports = Ports(*map(int, found.groups()))
        if len(set(ports)) == len(ports) and all(1024 <= port <= 65535 for port in ports):
            return ports
    raise Skip(Reason.INVALID_PORTS, f'{ANNOTATION} must give three ports from 1024 up: "9787,9788,9789".')


def _used_by(container: Json) -> set[str]:
    """Declaring a port is optional, so probes and variables such as PORT count too."""
    probes = [container.get(f"{kind}Probe") or {} for kind in ("startup", "liveness", "readiness")]
    checks = [probe.get(kind) or {} for probe in probes for kind in ("httpGet", "tcpSocket", "grpc")]
    return {
        *(str(port["containerPort"]) for port in listed(container, "ports")),
        *(str(check.get("port")) for check in checks),
        *(value for name, value in Environment(container).literals().items() if name.endswith("PORT")),
    }
