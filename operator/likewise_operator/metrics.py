"""What the operator's parts count."""

from collections import Counter

admissions: Counter[tuple[str]] = Counter()
"""By outcome."""
invalidations: Counter[tuple[str]] = Counter()
"""By source."""
