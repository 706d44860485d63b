"""`experiment=finetune` on the tiny voice. The critic's encoder and the MOS predictor have their real weights."""

import json
import shlex
import zipfile

import pandas as pd
import pytest
import torch

from helpers.checkpoints import crash_after_checkpoint
from helpers.commands import assert_same_results, read_summary, run_failing_command
from helpers.scripted import ScriptedRuler, ScriptedVoice, has_pretrained_row
from tailtune import (
    Probe,
    Recipe,
    TargetLetters,
    export_run,
    finetune_voice,
    load_run,
    load_voice,
    write_bundle,
    write_sheet,
)
from tailtune.analysis.voice_gate import Check
from tailtune.cli.main import main
from tailtune.errors import UserError

pytestmark = pytest.mark.usefixtures("stub_figures")

SMALL_SIZES = [
    "recipe.updates=4",
    "recipe.batch_size=2",
    "recipe.warmup=0",
    "probe.selection_words=1",
    "probe.reserve_words=1",
    "probe.every=2",
    "trainer.checkpoint_every=2",
    "intervention.sentences=2",
]
SMALL_DECODER = ["recipe.objectives.recognition.decoder_steps=2"]


@pytest.fixture(scope="module")
def command(tiny_commands):
    return ["train", "experiment=finetune", *tiny_commands["letters"][1:], *SMALL_SIZES]


@pytest.fixture(scope="module")
def guided_command(command, tmp_path_factory):
    text_path = tmp_path_factory.mktemp("text") / "names.txt"
    text_path.write_text("zebulon <b>\n")
    return [*command, *SMALL_DECODER, "intervention.letters=[m]", f"intervention.text={text_path}"]


@pytest.fixture(scope="module")
def guided_run(guided_command, tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("guided") / "run"
    main([*guided_command, f"run_dir={run_directory}"])
    return run_directory


@pytest.fixture(scope="module")
def run_scripted(tiny_voice, tiny_inputs, make_tiny_job, tmp_path_factory):
    """Trains the row of m. `is_pronounced(symbol, is_trained)` decides which letters the voice pronounces."""

    def run(is_pronounced):
        def is_row_pronounced(symbol, row, text):
            return is_pronounced(symbol, not has_pretrained_row(tiny_voice, symbol, row))

        voice = ScriptedVoice.create(tiny_voice, is_row_pronounced)
        probe = Probe(selection_words=8, reserve_words=4, word_list=tiny_inputs / "words.txt")
        job = make_tiny_job(tmp_path_factory.mktemp("scripted") / "run")
        recipe = Recipe(updates=2, batch_size=2)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("tailtune.probing.sentence_scores.predict_mos", lambda clips, *_: [4.0] * len(clips.keys))
            patch.setattr("tailtune.analysis.voice_gate._check_duration", _skip_duration_check)
            intervention = TargetLetters(letters=["m"], sentences=4)
            return finetune_voice(job, voice, [ScriptedRuler()], intervention=intervention, recipe=recipe, probe=probe)

    return run


def _skip_duration_check(*_):
    """Replace the duration check, since a scripted clip's length is that of its transcript."""
    return Check("sentence_seconds", 1.0, 1.0)


def test_gate_keeps_voice_that_learns_its_letter(run_scripted, tiny_voice, tmp_path):
    result = run_scripted(lambda symbol, is_trained: symbol != "m" or is_trained)
    assert result.is_kept
    assert (result.reserve.released.value, result.reserve.trained.value, result.reserve.kept.value) == (0, 1, 1)
    assert result.untouched.change.value == 0
    exported = load_voice(export_run(result.run_dir, tmp_path / "export"), "mms")
    assert not torch.equal(exported.get_rows(["m"]), tiny_voice.get_rows(["m"]))


def test_listening_sheet_has_each_target_word_once_from_either_voice(run_scripted, tmp_path):
    result = run_scripted(lambda symbol, is_trained: symbol != "m" or is_trained)
    items = pd.DataFrame(json.loads(write_sheet(result.run_dir, tmp_path / "sheet").read_text())["items"])
    assert items["word"].is_unique
    compared = items[items["group"] != "control"]
    assert sorted(compared["group"]) == ["released", "released", "trained", "trained"]
    outcomes = result.tokens.query("letter == 'm'").groupby("clip")["outcome"].first()
    assert list(compared["clip"].map(outcomes) == "correct") == list(compared["group"] == "trained")


def test_gate_keeps_released_voice_and_says_why(run_scripted, tiny_voice, tmp_path, capsys):
    result = run_scripted(lambda symbol, is_trained: not is_trained)
    reason = "accuracy of the target letters went from 100.0% to 0.0%"
    assert f"The trained voice is not kept: {reason}" in capsys.readouterr().out
    assert (result.reserve.trained.value, result.reserve.kept.value) == (0, 1)
    assert torch.equal(result.load_voice().table, tiny_voice.table)
    with pytest.raises(UserError, match=f"failed the gate: {reason}"):
        export_run(result.run_dir, tmp_path / "export")
    forced = load_voice(export_run(result.run_dir, tmp_path / "export", force=True), "mms")
    assert not torch.equal(forced.get_rows(["m"]), tiny_voice.get_rows(["m"]))


def test_guided_run_trains_only_the_text_encoder(guided_run, tiny_voice):
    released = tiny_voice.get_weights()
    trained = load_run(guided_run, before_gate=True).get_weights()
    changed = {name.partition(".")[0] for name in released if not torch.equal(released[name], trained[name])}
    assert changed == {"text_encoder"}
    assert read_summary(guided_run)["trained"]["losses"] == ["recognition", "distillation"]


def test_distillation_loss_is_zero_only_before_the_first_update(guided_command, tmp_path):
    main([*guided_command, "recipe.objectives.distillation.lengthening=0", f"run_dir={tmp_path}"])
    losses = pd.read_csv(tmp_path / "curves.csv", index_col="update")["loss_distillation"]
    assert losses[1] == pytest.approx(0, abs=1e-6)
    assert losses[4] > 1e-5


def test_lengthening_differs_from_the_released_durations(guided_run):
    assert pd.read_csv(guided_run / "curves.csv", index_col="update")["loss_distillation"][1] > 1e-4


def test_report_has_escaped_user_line_with_two_players(guided_run):
    page = (guided_run / "report.html").read_text()
    assert "zebulon &lt;b&gt;." in page
    clips = pd.read_parquet(guided_run / "sentences.parquet").query("group == 'text'")["clip"]
    assert clips.nunique() == 2
    assert all(f"audio/{clip}.flac" in page and (guided_run / "audio" / f"{clip}.flac").exists() for clip in clips)


def test_bundle_has_no_user_line_and_rebuilds_the_report(guided_run, tmp_path, capsys):
    write_bundle(guided_run, tmp_path / "bundle.zip")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        assert not any(b"zebulon" in bundle.read(name) for name in bundle.namelist())
        assert "sentences.parquet" not in bundle.namelist()
        bundle.extractall(tmp_path / "bundle")
    main(["report", str(tmp_path / "bundle")])
    assert "phone error on intervention.text" in capsys.readouterr().out


@pytest.mark.slow
def test_interrupted_guided_run_resumes_to_the_same_results(guided_command, guided_run, tmp_path):
    arguments = [*guided_command, f"run_dir={tmp_path / 'run'}"]
    with crash_after_checkpoint(2):
        main(arguments)
    main(arguments)
    assert_same_results(tmp_path / "run", guided_run)


@pytest.mark.slow
def test_last_line_of_audit_is_a_command_that_trains_its_letters(tiny_commands, tmp_path, capsys):
    main([*tiny_commands["letters"], f"run_dir={tmp_path / 'my audit'}"])
    program, *arguments = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert program == "tailtune"
    main([*arguments, *SMALL_SIZES, *SMALL_DECODER, "logger=none", f"run_dir={tmp_path / 'run'}"])
    failing_letters = read_summary(tmp_path / "my audit")["failing_letters"]
    letters = read_summary(tmp_path / "run")["setup"]["intervention"]["letters"]
    assert letters == failing_letters if failing_letters else len(letters) == 3


@pytest.mark.slow
def test_run_without_letters_audits_first_and_trains_lora(command, tmp_path):
    main([*command, *SMALL_DECODER, "recipe.parameters={_target_:tailtune.LoRA}", f"run_dir={tmp_path / 'run'}"])
    assert read_summary(tmp_path / "run-audit")["task"] == "letters"
    assert read_summary(tmp_path / "run")["setup"]["intervention"]["letters"]


@pytest.mark.slow
@pytest.mark.usefixtures("small_discriminator")
def test_plain_finetuning_holds_out_recordings_and_probes_every_letter(command, tiny_inputs, tmp_path):
    recordings = ["corpus=ljspeech", f"corpus.root={tiny_inputs / 'corpus'}", "recipe.discriminator_warmup=1"]
    main([*command, *recordings, "recipe=standard", "recipe.scope=whole", f"run_dir={tmp_path}/run"])
    summary = read_summary(tmp_path / "run")
    assert summary["gate"]["new_speaker"]
    assert summary["reserve"]["trained"] is None
    assert {"f", "l", "m", "n"} <= summary["letters"].keys()
    sentences = pd.read_parquet(tmp_path / "run" / "sentences.parquet")
    assert list(sentences["state"]) == ["released", "trained", "human"]
    assert sentences["seconds"].iloc[-1] == 2.5


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["corpus=self_spoken"], "needs corpus=phrases"),
        (["recipe.critic=null", "intervention.letters=[m]"], "needs recipe.critic"),
        (["corpus=ljspeech", "corpus.root={corpus}"], "would ignore the recordings"),
        (["corpus=ljspeech", "corpus.root={corpus}", "recipe=rows"], "intervention.letters, which is empty"),
        (["intervention.text={corpus}/absent.txt"], "absent.txt"),
    ],
)
def test_invalid_settings_are_refused_before_anything_is_written(
    overrides, message, command, tiny_inputs, tmp_path, capsys
):
    overrides = [override.format(corpus=tiny_inputs / "corpus") for override in overrides]
    assert message in run_failing_command([*command, *overrides, f"run_dir={tmp_path / 'run'}"], capsys)
    assert not any(tmp_path.iterdir())
