"""No path, speaker name or transcript of a corpus occurs in a bundle or a wandb run."""

import io
import json
import sys
import zipfile
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from helpers import upstream
from helpers.synthetic_runs import copy_run
from helpers.wandb_files import read_offline_runs, read_records
from tailtune.cli.main import main
from tailtune.corpora.audio import write_audio
from tailtune.rulers.base import Heard, Ruler

MARKER = "zumbrak"
TEXTS = [f"{start} {MARKER}{ending} came home" for start in ("my", "some") for ending in ("a", "o", "ul", "it")]
PROBE_OVERRIDES = ["probe.screening_words=1", "probe.selection_words=1", "probe.reserve_words=2"]


class UniversalInventory:
    def __contains__(self, phone):
        return True


@dataclass
class ScriptedRuler(Ruler):
    """Recognizes the same corpus sentence in every clip, and has a private name, as a user's head file would."""

    name: str = f"{MARKER}_head"
    identity: str = "0123456789abcdef"
    inventory = UniversalInventory()
    language = None

    def recognize_batch(self, audio, compute):
        clips = audio.to_clips()
        phones = ["m", "aɪ", "z", "ʌ", "m", "b", "ɹ", "ɑː", "k", "ə", "k", "eɪ", "m", "h", "oʊ", "m"]
        return [Heard(tuple(phones), tuple(np.linspace(0, len(clip) / 16000, len(phones)))) for clip in clips]


@dataclass
class ScriptedRecognizer:
    name: str
    identity: str
    english_only = False
    window = 30.0

    def transcribe(self, clips, language, compute):
        return [f"my {MARKER}o came home"] * len(clips)


def load_scripted_ruler(source: str, encoder: str | None):
    return ScriptedRuler()


def load_scripted_recognizers(a: str, b: str, c: str, espnet_python: str | None):
    return {role: ScriptedRecognizer(f"{MARKER}-{role}", role) for role in "ABC"}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """Create a corpus whose table names audio outside its directory, a word list and a tiny voice."""
    directory = tmp_path_factory.mktemp(MARKER)
    generator = np.random.default_rng(0)
    rows = []
    for index, text in enumerate([*TEXTS, f"my {MARKER} is missing"]):
        path = directory / f"{MARKER} audio" / f"{MARKER}{index}.wav"
        if text in TEXTS:
            write_audio(path, 0.1 * generator.standard_normal(24000), 16000)
        rows.append({"audio": path, "text": text, "speaker": f"Dr {MARKER.title()} {index}"})
    (directory / "tables").mkdir()
    pd.DataFrame(rows).to_csv(directory / "tables" / f"{MARKER}.csv", index=False)
    held_out_rows = [{**row, "text": f"{row['text']} again"} for row in rows[:2]]
    pd.DataFrame(held_out_rows).to_csv(directory / "tables" / f"{MARKER}-watch.csv", index=False)
    words = [f"{MARKER}{vowel}{consonant}" for vowel in "aeiou" for consonant in "dfglnpst"]
    (directory / f"{MARKER}.txt").write_text("\n".join(words))
    upstream.save_mms(directory / f"{MARKER}-voice")
    return directory


@pytest.fixture(scope="module")
def run_job(workspace, cache_dir):
    def run_command(command, name, *overrides):
        """Run a job with scripted models, and return its run directory."""
        run_directory = workspace / f"{MARKER}-{name}"
        placeholders = {
            "CORPUS": ["corpus=table", f"corpus.root={workspace}/tables/{MARKER}.csv", "corpus.skip_bad=true"],
            "VOICE": ["voice=mms", f"voice.source={workspace}/{MARKER}-voice"],
            "FLOOR": [f"floor={workspace}/{MARKER}-floor"],
        }
        expanded = [argument for override in overrides for argument in placeholders.get(override, [override])]
        arguments = [command, *expanded, f"run_dir={run_directory}", f"cache_dir={cache_dir}"]
        with pytest.MonkeyPatch.context() as patch:
            import tailtune.tasks.training_run  # noqa: F401  # it must import the real HeadRuler class

            patch.chdir(workspace)
            patch.setattr(sys, "argv", [str(workspace / "tailtune"), *arguments])
            patch.setattr("tailtune.rulers.head.HeadRuler", load_scripted_ruler)
            patch.setattr("tailtune.recognisers.load.load_recognisers", load_scripted_recognizers)
            patch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **options: file.write(b"figure"))
            main(arguments)
        return run_directory

    return run_command


@pytest.fixture(scope="module")
def floor_run(run_job):
    return run_job("evaluate", "floor", "task=floor", "CORPUS")


def decode_file(name, content):
    if name.endswith(".parquet"):
        table = pq.read_table(io.BytesIO(content))
        return repr([table.schema.metadata, table.to_pydict()])
    return content.decode(errors="replace")


def assert_wandb_runs_private(directory, expected_run_count=1):
    assert len(read_offline_runs(directory)) == expected_run_count
    contents = {}
    for path in directory.glob("**/wandb/**/*"):
        if path.is_file():
            contents[path] = decode_file(path.name, path.read_bytes())
        if path.suffix == ".wandb":
            contents[path] = "".join(map(str, read_records(path)))
    for path, content in contents.items():
        assert [line for line in content.splitlines() if MARKER in line.lower()] == [], path.name
        assert MARKER not in str(path.relative_to(directory)).partition("wandb")[2]


def assert_bundle_private_and_equivalent(directory, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **options: file.write(b"figure"))
        main(["report", str(directory), "--bundle", str(tmp_path / "bundle.zip")])
        with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
            contents = {name: name + decode_file(name, bundle.read(name)) for name in bundle.namelist()}
            assert [name for name, content in contents.items() if MARKER in content.lower()] == []
            bundle.extractall(tmp_path / "unzipped")
        main(["report", str(tmp_path / "unzipped")])
    table_paths = list(directory.glob("report/*.csv"))
    assert table_paths
    for path in table_paths:
        expected = pd.read_csv(path).select_dtypes("number").dropna(axis=1, how="all")
        expected = expected.drop(columns=["zipf", "sentence"], errors="ignore")
        actual = pd.read_csv(tmp_path / "unzipped" / "report" / path.name)
        pd.testing.assert_frame_equal(actual[expected.columns], expected)


def test_floor_run_exposes_no_private_string(floor_run, tmp_path):
    assert MARKER in (floor_run / "summary.json").read_text()
    assert_wandb_runs_private(floor_run)
    assert_bundle_private_and_equivalent(floor_run, tmp_path)


TRAINING_OVERRIDES = ["CORPUS", "VOICE", "FLOOR", *PROBE_OVERRIDES, "recipe.updates=2", "recipe.batch_size=2"]
WATCH = ["watch=words", "watch.format=table", f"watch.root=tables/{MARKER}-watch.csv"]
WORD_LIST = f"probe.word_list={MARKER}.txt"
COMMANDS_BY_TASK = {
    "words": ["evaluate", "task=words", "CORPUS", "VOICE", "words.takes=1"],
    "letters": [
        "evaluate",
        "task=letters",
        "VOICE",
        "FLOOR",
        *PROBE_OVERRIDES,
        WORD_LIST,
        f"training_text={MARKER}.txt",
    ],
    "onset": ["evaluate", "task=onset", "VOICE", "FLOOR", *PROBE_OVERRIDES, WORD_LIST],
    "e2": ["train", *TRAINING_OVERRIDES, *WATCH, WORD_LIST, "intervention.letters=[m]", "intervention.counts=[4]"],
    "e4": [
        *["train", "experiment=e4_lost_rows", *TRAINING_OVERRIDES, "intervention.letters=[m]"],
        *["intervention.utterances=4", "intervention.gate=false", WORD_LIST],
    ],
}


@pytest.mark.parametrize(
    "task", ["words", "e2", *(pytest.param(task, marks=pytest.mark.slow) for task in ["letters", "onset", "e4"])]
)
def test_run_exposes_no_private_string(task, run_job, floor_run, tmp_path):
    command, *overrides = COMMANDS_BY_TASK[task]
    run_directory = run_job(command, task, *overrides)
    assert_wandb_runs_private(run_directory)
    assert_bundle_private_and_equivalent(run_directory, tmp_path)


def test_sweep_with_failed_job_exposes_no_private_string(run_job, workspace, tmp_path):
    roots = f"corpus.root=tables/{MARKER}-watch.csv,tables/{MARKER}-absent.csv"
    with pytest.raises(SystemExit, match="1"):
        run_job("evaluate", "sweep", "-m", "task=floor", "corpus=table", roots)
    sweep_directory = workspace / f"{MARKER}-sweep"
    assert_wandb_runs_private(sweep_directory, expected_run_count=2)
    runs = read_offline_runs(sweep_directory)
    assert sorted(run["exit"] for run in runs) == [0, 1]
    assert len({run["group"] for run in runs}) == 1
    assert len({run["name"] for run in runs}) == 2
    assert_bundle_private_and_equivalent(sweep_directory, tmp_path)


def test_bundle_keeps_public_probes_and_run_names(tmp_path):
    run = copy_run("e2", tmp_path / "sweep" / "recipe-rows_seed-0")
    assert_bundle_private_and_equivalent(tmp_path / "sweep", tmp_path)
    unzipped_directory = tmp_path / "unzipped" / run.path.name
    pd.testing.assert_frame_equal(pd.read_parquet(unzipped_directory / "tokens.parquet"), run.read_tokens())
    assert json.loads((unzipped_directory / "summary.json").read_text())["setup"] == run.read_summary()["setup"]
