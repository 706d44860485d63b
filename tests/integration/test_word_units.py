"""The word verifier's scoring units: brackets, phoneme blocks, and scripts without word spacing."""

from dataclasses import dataclass

import pandas as pd
import pytest

from helpers.commands import read_summary
from helpers.verifier_inputs import RECORDING_SAMPLE_COUNT, write_tone, write_tone_corpus
from tailtune.cli.main import main

CANDIDATE_SAMPLE_COUNT = 16000


@dataclass
class StubRecognizer:
    """Returns `transcripts[sample count]` for each clip."""

    name: str
    transcripts: dict
    english_only = False
    window = 30.0

    @property
    def identity(self):
        return self.name

    def transcribe(self, clips, language, compute):
        return [self.transcripts[len(clip)] for clip in clips]


@pytest.fixture
def verify_sentence(tmp_path, monkeypatch):
    """Run `task=sentences` and `task=words` on one sentence. Return the candidate's tokens and the summary."""

    def run_tasks(language, reference, human_transcript, candidate_transcript):
        transcripts = {RECORDING_SAMPLE_COUNT: human_transcript, CANDIDATE_SAMPLE_COUNT: candidate_transcript}
        monkeypatch.setattr(
            "tailtune.recognisers.load._create_recognizer", lambda source, *_: StubRecognizer(source, transcripts)
        )
        write_tone_corpus(tmp_path / "corpus", [reference])
        command = ["evaluate", f"language={language}", "corpus=ljspeech", f"corpus.root={tmp_path}/corpus"]
        command += ["words.takes=1", "logger=none", f"cache_dir={tmp_path}/cache"]
        main([*command, "task=sentences", f"run_dir={tmp_path}/items"])
        (item_id,) = pd.read_csv(tmp_path / "items" / "items.csv", dtype=str)["id"]
        write_tone(tmp_path / "audio" / f"{item_id}.wav", CANDIDATE_SAMPLE_COUNT)
        main([*command, "task=words", "voice=folder", f"voice.source={tmp_path}/audio", f"run_dir={tmp_path}/run"])
        tokens = pd.read_parquet(tmp_path / "run" / "tokens.parquet").query("candidate == 1 and recogniser == 'C'")
        return tokens, read_summary(tmp_path / "run")

    return run_tasks


def test_words_in_brackets_are_scored_and_phoneme_block_is_reported(verify_sentence, capsys):
    reference = "The cart (an old [red] wagon) hit [[bˈɪl]] hard."
    tokens, summary = verify_sentence(
        "en-us", reference, "The cart, an old red wagon, hit Bill hard.", "The cart (an old bed wagon) hit Bill [hard]."
    )
    assert " ".join(tokens["word"]) == "the cart an old red wagon hit hard"
    assert tokens.loc[~tokens["heard"], "word"].tolist() == ["red"]
    assert summary["rules"]["any"]["adjudicated"] == pytest.approx(1 / 8)
    assert "phoneme block" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("language", "reference", "candidate", "expected_units", "expected_error"),
    [
        pytest.param("cmn", "她在图书馆看书。", "她在圖書館 看报", "她 在 图 书 馆 看 书", "书", id="cmn"),
        pytest.param(
            "yue", "佢哋去咗街市。", "佢哋去過街市", "佢 哋 去 咗 街 市", "咗", id="yue", marks=pytest.mark.slow
        ),
        pytest.param(
            "ja",
            "猫がＴＶでスープを見た。",
            "猫が TV でｽｰﾌﾟを着た",
            "猫 が tv で ス ー プ を 見 た",
            "見",
            id="ja",
            marks=pytest.mark.slow,
        ),
        pytest.param("th", "ฉันกินข้าว", "ฉัน กิน ขาว", "ฉั น กิ น ข้ า ว", "ข้", id="th", marks=pytest.mark.slow),
        pytest.param("lo", "ກິນເຂົ້າ", "ກິນ ເຂົາ", "ກິ ນ ເ ຂົ້ າ", "ຂົ້", id="lo", marks=pytest.mark.slow),
        pytest.param("km", "ទៅសាលា", "ទៅ សាលី", "ទៅ សា លា", "លា", id="km", marks=pytest.mark.slow),
        pytest.param("my", "ထမင်းစား", "ထမင်း စာ", "ထ မ င်း စား", "စား", id="my", marks=pytest.mark.slow),
    ],
)
def test_unspaced_script_is_scored_by_character(
    language, reference, candidate, expected_units, expected_error, verify_sentence, capsys
):
    tokens, summary = verify_sentence(language, reference, reference, candidate)
    assert " ".join(tokens["word"]) == expected_units
    assert tokens.loc[~tokens["heard"], "word"].tolist() == [expected_error]
    assert summary["rules"]["any"]["adjudicated"] == pytest.approx(1 / len(tokens))
    assert tokens["zipf"].isna().all()
    assert "character error rates" in " ".join(capsys.readouterr().err.split())


@pytest.mark.slow
def test_korean_is_scored_by_word_without_mecab(verify_sentence):
    tokens, _ = verify_sentence("ko", "학교에 갑니다.", "학교에 갑니다", "학교에 옵니다")
    assert tokens["heard"].tolist() == [True, False]


@pytest.mark.slow
def test_turkish_capitals_are_lowercased_by_language(verify_sentence):
    tokens, _ = verify_sentence("tr", "IŞIK YANDI", "ışık yandı", "Işık YANDI.")
    assert tokens["word"].tolist() == ["ışık", "yandı"]
    assert tokens["heard"].all()
