"""The largest files that are read."""

MAX_COLUMNS = 100_000
#: For a table that is read whole. Chunked reading has no limit on rows.
MAX_CELLS = 1_000_000_000
MAX_FILE_BYTES = 10 * 10**9
#: From this size on, the commands read in chunks where they can.
STREAMED_CELLS = 10_000_000
MAX_LINE_BYTES = 4 * 2**20
MAX_WORKBOOK_BYTES = 10**9


def check_limit(size: int, limit: int, unit: str, advice: str) -> None:
    if size > limit:
        raise ValueError(f"{size:,} {unit} are more than the limit of {limit:,}. {advice}")
