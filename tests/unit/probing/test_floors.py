from dataclasses import replace

import pytest

from helpers.fakes import HashRuler
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.probing.floors import SHIPPED_FLOOR_DIRECTORY, find_floors
from tailtune.probing.scoring import Scorer
from tailtune.storage.cache import Cache
from tailtune.storage.floor import FloorFile

SHIPPED_FLOOR_PATH = SHIPPED_FLOOR_DIRECTORY / "wav2vec2.parquet"


@pytest.fixture
def hash_scorer(tmp_path):
    return Scorer([HashRuler()], "en-us", CPU_FP32, Cache(tmp_path / "cache"))


def write_modified_floor(path, **header_overrides):
    floor = FloorFile.read(SHIPPED_FLOOR_PATH)
    replace(floor, header={**floor.header, **header_overrides}).write(path)
    return path


@pytest.mark.parametrize(
    ("field_name", "value"), [("ruler_identity", "other"), ("g2p", "espeak-ng 1.50"), ("scorer", 0), ("language", "de")]
)
def test_find_floors_rejects_mismatched_header(field_name, value, hash_scorer, tmp_path):
    path = write_modified_floor(tmp_path / "floor.parquet", **{field_name: value})
    with pytest.raises(UserError, match=f"does not match this run.*{value}"):
        find_floors(hash_scorer, [path])


def test_find_floors_prefers_source_to_shipped_floor(hash_scorer, tmp_path):
    path = write_modified_floor(tmp_path / "floor.parquet", tokens=123)
    assert find_floors(hash_scorer, [path])["wav2vec2"].header["tokens"] == 123


def test_find_floors_rejects_two_floors_for_one_ruler(hash_scorer):
    with pytest.raises(UserError, match="second floor for the ruler wav2vec2"):
        find_floors(hash_scorer, [SHIPPED_FLOOR_PATH, SHIPPED_FLOOR_PATH])
