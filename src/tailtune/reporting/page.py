"""Render the HTML page. It works offline: figures and data are embedded, and audio has relative URLs."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import pandas as pd

from tailtune.reporting.sections import AudioSampleTable, Section
from tailtune.trees import convert_to_json

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("tailtune.reporting"), autoescape=True, trim_blocks=True)
_WORD_COLUMNS = ("letter", "position", "frame", "word", "expected")


def render_template(template_name: str, **variables: Any) -> str:
    """Render a file of `templates/`, with `variables` escaped as HTML."""
    return _TEMPLATES.get_template(template_name).render(**variables)


def render_page(title: str, sections: Sequence[Section], section_images: Sequence[Mapping[str, bytes]]) -> str:
    """Return the report as HTML. `section_images` has each section's figures as PNG, by name."""
    section_data = [
        (
            section,
            {name: base64.b64encode(png).decode() for name, png in images.items()},
            [_serialize_audio_table(audio_table) for audio_table in section.audio_tables],
        )
        for section, images in zip(sections, section_images, strict=True)
    ]
    return render_template("report.html", title=title, section_data=section_data)


def _serialize_audio_table(audio_table: AudioSampleTable) -> dict[str, Any]:
    """Return the JSON data that `players.js` reads. Words and cells are arrays, which keeps the page small."""
    run = audio_table.run
    return {
        "name": audio_table.ruler if run.name == "." else f"{run.name}, {audio_table.ruler}",
        "audioUrl": run.audio_url,
        "labels": list(audio_table.labels),
        "words": _serialize_words(audio_table),
        "cells": [] if audio_table.cell_verdicts is None else _serialize_cells(audio_table.cell_verdicts),
    }


def _serialize_words(audio_table: AudioSampleTable) -> list[list[Any]]:
    """Return `[*_WORD_COLUMNS, samples]` per word, with `[clip, predicted phones, outcome]` or None per label."""
    saved_clips = {path.stem for path in audio_table.run.directory.audio_directory.glob("*.flac")}
    columns = [*_WORD_COLUMNS, "label", "clip", "heard", "outcome"]
    rows = zip(*(audio_table.tokens[column].tolist() for column in columns), strict=True)
    samples_by_word: dict[tuple[str, ...], list[Any]] = {}
    for *word_fields, label, clip, predicted_phones, outcome in rows:
        samples = samples_by_word.setdefault(tuple(word_fields), [None] * len(audio_table.labels))
        samples[audio_table.labels.index(label)] = [clip if clip in saved_clips else None, predicted_phones, outcome]
    return [[*word_fields, samples] for word_fields, samples in samples_by_word.items()]


def _serialize_cells(cell_verdicts: pd.DataFrame) -> list[list[Any]]:
    return convert_to_json(
        [
            [cell.letter, cell.position, cell.frame, cell.accuracy.value, cell.floor.value, cell.verdict]
            for cell in cell_verdicts.itertuples()
        ]
    )
