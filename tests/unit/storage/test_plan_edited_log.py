import pytest

from tailtune.errors import UserError
from tailtune.storage.plan import append_entry, get_log_path, read_log


def backdate_first_entry(log_text):
    return log_text.replace('"time": "2', '"time": "1', 1)


def remove_first_entry(log_text):
    return log_text.split("\n", 1)[1]


@pytest.mark.parametrize("edit_log", [backdate_first_entry, remove_first_entry])
def test_read_log_rejects_edited_log(edit_log, tmp_path):
    plan_path = tmp_path / "plan.yaml"
    append_entry(plan_path, {"sha256": "first"}, "")
    append_entry(plan_path, {"sha256": "second"}, "an amendment")
    assert len(read_log(plan_path)) == 2
    log_path = get_log_path(plan_path)
    log_path.write_text(edit_log(log_path.read_text()))
    with pytest.raises(UserError, match="was edited"):
        read_log(plan_path)
