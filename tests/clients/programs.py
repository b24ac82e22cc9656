"""How each program is started. It takes a model and questions, and prints each answer."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
TOOLS = HERE.parents[1] / ".tools"
_PROVIDERS = {
    "openai": ("gpt-4.1", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": ("claude-sonnet-5", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    "google": ("gemini-2.5-flash", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
}
_OTHER_KEYS = {("vercel", "google"): "GOOGLE_GENERATIVE_AI_API_KEY"}
_OTHER_VARIABLES = {("llamaindex", "openai"): "OPENAI_API_BASE", ("litellm", "google"): "GEMINI_API_BASE"}
_JAVA = {"openai": "AskOpenAI.java", "anthropic": "AskAnthropic.java"}


@dataclass(frozen=True)
class Client:
    language: str
    program: str
    provider: str

    def __str__(self):
        return "-".join(dict.fromkeys((self.language, self.program, self.provider)))

    @property
    def model(self):
        return _PROVIDERS[self.provider][0]

    @property
    def key(self):
        return _OTHER_KEYS.get((self.program, self.provider), _PROVIDERS[self.provider][1])

    @property
    def variable(self):
        """The one without which it would turn to its default host."""
        return _OTHER_VARIABLES.get((self.program, self.provider), _PROVIDERS[self.provider][2])

    def command(self):
        source = HERE / self.language
        match self.language:
            case "python":
                is_sdk = self.program in (*_PROVIDERS, "live")
                python = sys.executable if is_sdk else _built("python/bin/python")
                return [python, source / f"ask_{self.program}.py"]
            case "node":
                guard = f"--import={source / 'loopback.js'}"
                return [shutil.which("node"), guard, source / f"{self.program}.js"]
            case "go":
                return [_built(f"go/{self.program}")]
            case "java":
                libraries = _built("java/classpath").read_text()
                return [shutil.which("java"), "--class-path", libraries, source / _JAVA[self.program]]


def _built(name):
    assert (TOOLS / name).exists(), "`make test` and `make test-clients` install this client"
    return TOOLS / name
