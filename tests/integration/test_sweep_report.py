"""The files, page and bundle of the report on a synthetic recipe sweep."""

import hashlib
import zipfile

import numpy as np
import pytest

from helpers.browser import open_page
from helpers.synthetic_runs import make_recipe_sweep
from tailtune.corpora.audio import write_audio
from tailtune.reporting.bundle import write_bundle
from tailtune.reporting.report import build_sections, load_runs, report
from tailtune.storage.run_directory import RunDirectory

MARKUP = "</script><script>document.title='executed'</script>"
LOAD_AUDIO_DURATION = """audio => new Promise((resolve, onerror) => {
    Object.assign(audio, { preload: "auto", onerror, onloadedmetadata: () => resolve(audio.duration) }).load();
})"""


@pytest.fixture(scope="module")
def sweep_directory(tmp_path_factory):
    """Report on a sweep whose first run has audio, and has markup in its voice name and in one word."""
    directory = make_recipe_sweep(tmp_path_factory.mktemp("sweep"))
    run = RunDirectory(directory / "fast #0")
    tokens = run.read_tokens()
    word = tokens.query("split == 'reserve'")["word"].iloc[0]
    run.write_tokens(tokens.replace({"word": {word: MARKUP}}))
    summary = run.read_summary()
    summary["setup"]["voice"]["name"] = MARKUP
    run.write_summary(summary)
    write_audio(run.audio_directory / f"{tokens['clip'].iloc[0]}.flac", np.zeros(8000), 16000)
    report(directory)
    return directory


def test_report_writes_tables_and_figures_and_numbers_repeated_names(sweep_directory):
    expected_names = {"recipes.csv", "recipes.tex", "differences_reserve.csv", "gaps.pdf", "curves.png", "curves_2.png"}
    assert expected_names <= {path.name for path in (sweep_directory / "report").iterdir()}


class TestPage:
    @pytest.fixture(scope="class")
    @staticmethod
    def page(sweep_directory):
        with open_page(sweep_directory / "report.html") as page:
            yield page

    def test_page_shows_markup_as_text(self, page):
        assert MARKUP in page.locator(".words").first.inner_text()
        assert MARKUP in page.locator("h2").first.inner_text()
        assert page.title() != "executed"

    def test_page_shows_winner(self, page):
        assert "Winner" in " ".join(page.locator(".finding").all_inner_texts())

    def test_page_loads_images_and_audio_offline(self, page):
        assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 0
        assert page.locator("audio").first.evaluate(LOAD_AUDIO_DURATION) == pytest.approx(0.5)


@pytest.fixture(scope="module")
def bundle_path(sweep_directory, tmp_path_factory):
    run = RunDirectory(sweep_directory / "slow-0")
    skipped_rows = [f"{sweep_directory}/my data/metadata.csv:3: silent"]
    run.write_summary({**run.read_summary(), "corpus": {"skipped": skipped_rows}})
    path = tmp_path_factory.mktemp("bundle") / "bundle.zip"
    write_bundle(sweep_directory, path)
    return path


def test_bundle_has_checksum_of_every_member(bundle_path):
    with zipfile.ZipFile(bundle_path) as bundle:
        *members, checksum_member = bundle.namelist()
        assert checksum_member == "SHA256SUMS"
        expected_lines = [f"{hashlib.sha256(bundle.read(name)).hexdigest()}  {name}" for name in members]
        assert bundle.read(checksum_member).decode().splitlines() == expected_lines


def test_bundle_has_no_audio_or_weights(bundle_path):
    with zipfile.ZipFile(bundle_path) as bundle:
        run_files = {name.partition("/")[2] for name in bundle.namelist() if name != "SHA256SUMS"}
    assert run_files == {"summary.json", "tokens.parquet", "curves.csv", "floors/wav2vec2.parquet", "probes.csv"}


def test_bundle_replaces_skipped_row_messages_with_their_count(bundle_path):
    with zipfile.ZipFile(bundle_path) as bundle:
        assert b'"skipped": 1' in bundle.read("run-5/summary.json")


def test_bundle_reproduces_findings(bundle_path, sweep_directory, tmp_path):
    with zipfile.ZipFile(bundle_path) as bundle:
        bundle.extractall(tmp_path)
    expected_findings = [section.findings for section in build_sections(load_runs(sweep_directory))]
    assert expected_findings[1][0].startswith("Winner")
    assert [section.findings for section in build_sections(load_runs(tmp_path))] == expected_findings
