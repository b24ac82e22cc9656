"""A circuit breaker: after a run of failures, one trial at a time until the dependency answers."""

FAILURES_TO_OPEN = 5
SECONDS_BETWEEN_TRIALS = 1.0


class Breaker:
    def __init__(self) -> None:
        self._failures = 0
        self._next_trial = 0.0

    @property
    def is_open(self) -> bool:
        return self._failures >= FAILURES_TO_OPEN

    def allows(self, now: float) -> bool:
        if not self.is_open:
            return True
        if now < self._next_trial:
            return False
        self._next_trial = now + SECONDS_BETWEEN_TRIALS
        return True

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self, now: float) -> None:
        self._failures += 1
        if self._failures == FAILURES_TO_OPEN:
            self._next_trial = now + SECONDS_BETWEEN_TRIALS
