"""The most that a file or a scenario may ask for. Each limit lies well above real use."""

MAX_TASKS = 100_000_000  # Facebook's 2010 day has 16 million
MAX_JOBS = 10_000_000
MAX_GENERATED_STAGES = 5_000_000  # each takes memory of its own, unlike a task
MAX_NODES = 200_000
MAX_DEVICES = 10_000_000
MAX_PROFILE_GPUS = 100_000
MAX_RUNS = 1_000_000  # sweep points x seeds x policies

MAX_NUMBER = 4 * 10**18  # fits 64 bits, and so do nanoseconds since 1970
MIN_POSITIVE = 1e-12  # for a number that is used as a divisor
MAX_SECONDS = 10**10  # a clock this late still tells two microseconds apart

MAX_NESTING = 64
MAX_LINE_CHARACTERS = 1_000_000
MAX_TABLE_LINES = 20_000_000  # Alibaba's batch trace has 14 million
MAX_SCENARIO_BYTES = 10_000_000
MAX_DOCUMENT_BYTES = 200_000_000  # for a file that is parsed in one piece
MAX_DECOMPRESSED_BYTES = 250_000_000
MAX_COMPRESSION_RATIO = 100  # a file that is compressed less may exceed MAX_DECOMPRESSED_BYTES

TOO_DEEP = f"it is nested more deeply than the limit of {MAX_NESTING} levels"


def excess(count: int, limit: int, what: str) -> str | None:
    """Return the cause for a message if `count` is over its limit, or else None."""
    return f"{count:,} {what} are more than the limit of {limit:,}" if count > limit else None
