import errno

import pytest

from tailtune.storage.files import write_atomically


def test_write_atomically_keeps_original_and_removes_temporary_file_on_error(tmp_path):
    output_path = tmp_path / "output.txt"
    output_path.write_text("old")
    with pytest.raises(OSError, match="No space"), write_atomically(output_path) as temporary_path:
        temporary_path.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
