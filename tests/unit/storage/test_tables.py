import pandas as pd
import pytest

from tailtune.errors import UserError
from tailtune.storage.tables import read_table, write_table


@pytest.fixture
def version_2_path(tmp_path):
    path = tmp_path / "data.parquet"
    write_table(path, pd.DataFrame({"x": [1]}), {"format": 2})
    return path


def test_read_table_rejects_newer_format(version_2_path):
    with pytest.raises(UserError, match=r"data\.parquet is a token table of format 2.*up to format 1"):
        read_table(version_2_path, "token table", max_version=1)


def test_read_table_rejects_truncated_file(version_2_path):
    version_2_path.write_bytes(version_2_path.read_bytes()[:-20])
    with pytest.raises(UserError, match=r"data\.parquet: it is missing, truncated or corrupt"):
        read_table(version_2_path, "token table", max_version=2)
