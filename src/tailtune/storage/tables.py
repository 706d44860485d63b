"""Tables with a JSON header, in Parquet: the container of token tables and floors."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tailtune.storage.files import create_read_error, validate_format, write_atomically


def write_table(path: Path, table: pd.DataFrame, header: Mapping[str, Any]) -> None:
    """Write `table` atomically without its index, and `header` in the schema metadata."""
    arrow_table = pa.Table.from_pandas(table, preserve_index=False)
    arrow_table = arrow_table.replace_schema_metadata({"tailtune": json.dumps(header)})
    with write_atomically(path) as temporary_path:
        pq.write_table(arrow_table, temporary_path, compression="zstd")


def read_table(path: Path, description: str, max_version: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the table and its header, of a format up to `max_version`. Errors name the file as `description`."""
    try:
        arrow_table = pq.ParquetFile(path).read()
    except (OSError, pa.ArrowException) as error:
        raise create_read_error(path, description, error) from None
    header = json.loads((arrow_table.schema.metadata or {}).get(b"tailtune", b"{}"))
    validate_format(header, max_version, description, path)
    return arrow_table.to_pandas(), header
