"""The failures that cross the borders between parts."""


class Unavailable(Exception):
    """A dependency failed or refused. The message holds no prompt and no credential."""


class ConfigError(Exception):
    """Something the user set is wrong. The message names it and says how to mend it."""
