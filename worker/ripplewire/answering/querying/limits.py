"""How much work one query may take. One that needs more is refused, never cut short."""

from ripplewire_producers.errors import InvalidInput

MOST_PATTERNS = 12
MOST_CONDITIONS = 12
MOST_NAMES = 1_000  # in one `one of`
# For each pattern. They keep a query to seconds, and to some hundred megabytes.
MOST_KEYS = 20_000
MOST_EVENTS = 200_000
MOST_MATCHES = 200_000
# For the whole query: tenures looked at, and figures tried against a list.
MOST_STEPS = 500_000


class TooMuchWork(InvalidInput):
    def __init__(self, most: int, of_what: str) -> None:
        advice = "name a subject or an object, or ask about a shorter time"
        super().__init__("query", f"needs more than {most:,} {of_what}, which is the limit; {advice}")
