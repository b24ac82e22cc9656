"""Points an app's base-URL variables at the sidecar, without changing the host that gets its prompts.

A variable is set only if the policy names it, or if the pod's spec gives it an upstream's URL. One that the
spec lacks may still have a value, from the image, `envFrom` or a file.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from likewise.policy import Api, Upstream
from likewise_operator.injection import trust
from likewise_operator.injection.environment import Environment, escaped
from likewise_operator.injection.notes import Note, Reason

# Between them, these lead every known client of the API to the sidecar.
NEEDED = {
    Api.OPENAI: ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    Api.AZURE_OPENAI: ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"),
    Api.ANTHROPIC: ("ANTHROPIC_BASE_URL",),
    Api.GEMINI: ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
}
VARIABLES = NEEDED | {
    Api.ANTHROPIC: (*NEEDED[Api.ANTHROPIC], "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
    Api.GEMINI: (*NEEDED[Api.GEMINI], "GOOGLE_VERTEX_BASE_URL"),
}
# Some clients want the API's version in the variable, and others add it.
_VERSION = re.compile("/v[0-9]+((alpha|beta)[0-9]*)?")


def _beyond(base: str, url: str | None) -> str | None:
    """The path that the URL adds to the base, or None if it lies elsewhere."""
    if url is None:
        return None
    (origin, path), (base_origin, base_path) = _split(url), _split(base)
    return (
        path[len(base_path) :] if origin == base_origin and f"{path}/".startswith(f"{base_path}/") else None
    )


def _split(url: str) -> tuple[str, str]:
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    origin = f"{scheme}://{host}".lower().replace("://localhost:", "://127.0.0.1:")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80"), (slash + path).rstrip("/")


def advice(upstream: Upstream, variables: Sequence[str] = ()) -> str:
    """The line that routes an upstream's calls, by default those of every known client."""
    is_vertex = upstream.api == Api.GEMINI and "aiplatform." in upstream.url
    variables = variables or (("GOOGLE_VERTEX_BASE_URL",) if is_vertex else NEEDED[upstream.api])
    line = f"`env: [{', '.join(dict.fromkeys((*upstream.env, *variables)))}]`"
    live = f' Gemini Live also needs the pod annotation `{trust.ANNOTATION}: "true"`.'
    mend = f"If the app's calls belong at upstream {upstream.name}, add {line} to it in the policy."
    return mend + live if upstream.api == Api.GEMINI else mend


@dataclass(frozen=True)
class Routes:
    port: int
    upstreams: Sequence[Upstream]
    tls: bool = False

    def url(self, upstream: Upstream) -> str:
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}/{upstream.name}"

    def used_by(self, env: Environment) -> list[Upstream]:
        port = f":{self.port}/"
        values = [value for value in env.literals().values() if port in value]
        return [u for u in self.upstreams if any(_beyond(self.url(u), value) is not None for value in values)]

    def withdraw(self, env: Environment, successor: "Routes") -> None:
        """Gives the real URL back to variables whose route will vanish or lead elsewhere."""
        kept = {(successor.url(upstream), upstream.url) for upstream in successor.upstreams}
        for name, value in env.literals().items():
            for upstream in self.upstreams:
                path = _beyond(self.url(upstream), value)
                if path is not None and (self.url(upstream), upstream.url) not in kept:
                    env.put(name, escaped(upstream.url + path))

    def point(self, env: Environment) -> list[Note]:
        """Returns the variables that keep a URL of their own."""
        values = env.literals()
        named = {name: upstream for upstream in self.upstreams for name in upstream.env}
        for name, upstream in named.items():
            if _beyond(self.url(upstream), values.get(name)) is None:
                env.put(name, self.url(upstream) + escaped(_beyond(upstream.url, values.get(name)) or ""))
        notes = []
        for name in dict.fromkeys(name for each in self.upstreams for name in VARIABLES[each.api]):
            value = values.get(name)
            is_routed = any(_beyond(self.url(each), value) is not None for each in self.upstreams)
            if name in named or is_routed or not env.entry(name):
                continue
            candidates = [each for each in self.upstreams if name in VARIABLES[each.api]]
            for upstream in sorted(candidates, key=lambda each: -len(each.url)):
                path = _beyond(upstream.url, value)
                if path is not None and (not path or _VERSION.fullmatch(path)):
                    env.put(name, self.url(upstream) + path)
                    break
            else:
                fact = f"Container {env.name} keeps its own {name}"
                notes.append(Note(Reason.OWN_BASE_URL, f"{fact}. {advice(candidates[0], [name])}"))
        return notes

    def unused(self, apps: Sequence[Environment]) -> Iterator[Note]:
        used = {upstream for app in apps for upstream in self.used_by(app)}
        for upstream in self.upstreams:
            if upstream not in used:
                fact = f"No variable leads to {self.url(upstream)}"
                yield Note(Reason.NOTHING_ROUTED, fact + ("." if upstream.env else f". {advice(upstream)}"))
