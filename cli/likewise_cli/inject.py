"""`likewise inject`: what the operator's webhook does, on files."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from likewise.errors import ConfigError
from likewise_cli.terminal import harmless

MAX_MANIFEST_BYTES = 16 << 20
_OBJECT_NAME = re.compile(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*")


def inject(
    manifest: Annotated[
        typer.FileBinaryRead, typer.Argument(help="Kubernetes YAML or JSON, or - for stdin.")
    ],
    policy: Annotated[typer.FileBinaryRead, typer.Option(help="The SemanticCachePolicy, with a selector.")],
    image: Annotated[str | None, typer.Option(help="The sidecar's image.")] = None,
    control: Annotated[str | None, typer.Option(help="The operator's stream, as HOST:PORT.")] = None,
    ca_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The operator's CA, as PEM.")
    ] = None,
) -> None:
    """Print a manifest with the sidecar added to the workloads that the policy selects.

    It needs no cluster. The operator brings the image, address and CA up to date when it admits a pod.
    """
    from likewise.manifest import MAX_FILE_BYTES, parse_policy
    from likewise_operator.injection import SidecarConfig
    from likewise_operator.injection.manifests import inject_all

    try:
        parsed = parse_policy(policy.read(MAX_FILE_BYTES + 1))
        if parsed.spec.selector is None:
            raise ConfigError("spec.selector: a cluster needs it; `selector: {}` picks every pod")
        # The sidecar takes new routes only from the policy that it knows by name.
        if "name" not in parsed.metadata.model_fields_set:
            raise ConfigError("metadata.name: a cluster needs it; give the name that the policy has there")
        if not _OBJECT_NAME.fullmatch(parsed.metadata.name):
            raise ConfigError("metadata.name: write small letters and digits, with `-` or `.` between them")
    except ConfigError as error:
        raise ConfigError(f"{policy.name}: {error}") from error
    given = {"image": image, "control": control, "ca": ca_file and _certificates(ca_file)}
    try:
        output, report = inject_all(_text(manifest), parsed, SidecarConfig.model_validate(given))
    except ConfigError as error:
        raise ConfigError(f"{manifest.name}: {error}") from error
    sys.stdout.buffer.write(output.encode())
    print(*map(harmless, report), sep="\n", file=sys.stderr)


def _text(file: typer.FileBinaryRead) -> str:
    data = file.read(MAX_MANIFEST_BYTES + 1)
    if len(data) > MAX_MANIFEST_BYTES:
        raise ConfigError(f"the file is larger than {MAX_MANIFEST_BYTES >> 20} MiB; split it")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ConfigError("the file is not UTF-8 text; save it as such") from error


def _certificates(path: Path) -> str:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "BEGIN CERTIFICATE" not in text or "PRIVATE KEY" in text:
        raise ConfigError(f"{path}: give a PEM file that holds certificates and no private key")
    return text
