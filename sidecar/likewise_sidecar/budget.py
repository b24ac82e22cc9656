"""The memory that requests in flight may take. Past it, the sidecar only relays."""

BUDGET_BYTES = 48 * 1024 * 1024


class Budget:
    def __init__(self) -> None:
        self.free = BUDGET_BYTES


class Share:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._released = False
        self.size = 0

    def resize(self, size: int) -> bool:
        """False, with nothing changed, if the budget cannot spare it."""
        # A shared call can outlive the caller that released its share.
        if self._released:
            return True
        if size - self.size > self._budget.free:
            return False
        self._budget.free -= size - self.size
        self.size = size
        return True

    def release(self) -> None:
        self.resize(0)
        self._released = True
