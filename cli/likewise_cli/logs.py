"""Logging that keeps prompts and credentials out, whichever library does the logging."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from likewise_telemetry import traces


class _Text(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        # An exception's text often quotes its input: a header line, a URL, a piece of a body.
        return "".join([*traceback.format_tb(ei[2]), ei[0].__name__])


class _Json(_Text):
    def __init__(self, part: str) -> None:
        super().__init__()
        self._part = part

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "part": self._part,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if parent := traces.traceparent():
            line["trace_id"], line["span_id"] = parent.split("-")[1:3]
        if record.exc_info and record.exc_info[0]:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, ensure_ascii=False)


def _without_the_header(record: logging.LogRecord) -> bool:
    record.msg, record.args = "A header in an OTEL_* variable is not name=value, URL-encoded.", ()
    return True


def configure(part: str, *, quiet: bool) -> None:
    handler = logging.StreamHandler()
    text = _Text(f"%(asctime)s %(levelname)s {part}: %(message)s", "%Y-%m-%dT%H:%M:%S")
    handler.setFormatter(text if sys.stderr.isatty() else _Json(part))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    # OpenTelemetry quotes a header that it cannot read, and that is usually the collector's key.
    logging.getLogger("opentelemetry.util.re").addFilter(_without_the_header)
    for package in ("cli", "control", "embedder", "operator", "sidecar", "store"):
        logging.getLogger(f"likewise_{package}").setLevel(logging.WARNING if quiet else logging.INFO)
