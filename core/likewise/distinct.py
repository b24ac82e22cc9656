"""How many different values were seen lately, in bounded memory."""

KEPT = 1024
WINDOW_SECONDS = 3600


class _Sample:
    """Exact up to `KEPT` values. Then it keeps the hashes of one in two, four and so on: about 4% off."""

    def __init__(self) -> None:
        self.hashes: set[int] = set()
        self.one_in = 1

    def add(self, hashed: int) -> None:
        if hashed % self.one_in == 0:
            self.hashes.add(hashed)
            while len(self.hashes) > KEPT:
                self.one_in *= 2
                self.hashes = {each for each in self.hashes if each % self.one_in == 0}


class Distinct:
    """Two samples overlap by half a window, so the count never falls back to nothing under steady traffic."""

    def __init__(self) -> None:
        self._older, self._newer = _Sample(), _Sample()
        self._half = 0

    def add(self, value: str, now: float) -> None:
        self._turn(now)
        self._older.add(hash(value))
        self._newer.add(hash(value))

    def count(self, now: float) -> int:
        self._turn(now)
        return len(self._older.hashes) * self._older.one_in

    def _turn(self, now: float) -> None:
        half = int(2 * now / WINDOW_SECONDS)
        if half != self._half:
            self._older, self._newer = self._newer if half == self._half + 1 else _Sample(), _Sample()
            self._half = half
