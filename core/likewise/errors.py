"""The failures that cross the borders between parts."""


class Unavailable(Exception):
    """A dependency failed or refused. The message holds no prompt and no credential."""


class ConfigError(Exception):
    """Something the user set is wrong. The message names it and says how to mend it."""


class PortTaken(ConfigError):
    def __init__(self, port: int, flag: str) -> None:
        super().__init__(f"port {port} is in use or not allowed; choose another with {flag}")
