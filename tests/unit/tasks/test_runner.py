import pytest

from tailtune.settings import Job
from tailtune.tasks.runner import is_global_rank_zero, merge_ruler_results


@pytest.mark.parametrize(
    ("environment", "node_count", "expected"),
    [
        ({}, 1, True),
        ({"LOCAL_RANK": "1"}, 1, False),
        ({"SLURM_PROCID": "1"}, 1, True),  # the tasks of a sweep are independent jobs
        ({"SLURM_PROCID": "1"}, 2, False),
        ({"NODE_RANK": "1", "LOCAL_RANK": "0"}, 2, False),
    ],
)
def test_global_rank_depends_on_node_variables_only_with_several_nodes(
    environment, node_count, expected, tmp_path, monkeypatch
):
    job = Job(run_dir=tmp_path, trainer={"num_nodes": node_count, "strategy": "ddp"})
    for name in ("LOCAL_RANK", "NODE_RANK", "GROUP_RANK", "RANK", "SLURM_PROCID"):
        monkeypatch.setenv(name, environment.get(name, "0"))
    assert is_global_rank_zero(job) is expected


def test_merge_ruler_results_puts_first_ruler_at_top_level():
    merged = merge_ruler_results({"zipa": {"accuracy": 0.5}, "whisper": {"accuracy": 0.25}})
    assert merged == {"accuracy": 0.5, "other_rulers": {"whisper": {"accuracy": 0.25}}}
