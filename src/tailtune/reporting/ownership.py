"""Write a report's files without replacing any file that tailtune did not write."""

import base64
import hashlib
import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path

from tailtune.errors import UserError
from tailtune.storage.files import read_json, validate_format, write_atomically, write_json

FORMAT = 1
PAGE_NAME = "report.html"
_MANIFEST_NAME = "report/.tailtune-manifest.json"
_PAGE_SIGNATURE = re.compile(r'<link rel="icon" href="data:,">\n<title>[^<]* · tailtune</title>'.encode())
_LATEX_SIGNATURE = re.compile(rb"\\begin\{tabular\}\{l+\}\n\\toprule\n([^&]*)&")


def write_report_files(directory: Path, contents: Mapping[str, bytes]) -> None:
    """Write `contents`, keyed by path relative to `directory`. Write nothing if a user's file would be replaced.

    A manifest lists the SHA-256 of each file. It is written first and holds both the previous and the new digest,
    so the report can be repeated after an interruption at any write.
    """
    manifest = _read_manifest(directory / _MANIFEST_NAME)
    foreign_names = [
        name for name, content in contents.items() if not _is_replaceable(directory, name, content, manifest)
    ]
    if foreign_names:
        raise UserError(
            f"The report would replace files in {directory} that tailtune did not write, or that were edited since: "
            f"{', '.join(foreign_names)}. Move or rename them, and repeat the command."
        )
    for name, content in contents.items():
        previous_contents = [(directory / name).read_bytes()] if (directory / name).exists() else []
        manifest[name] = sorted({_hash_bytes(version) for version in [*previous_contents, content]})
    write_json(directory / _MANIFEST_NAME, {"format": FORMAT, "files": manifest})
    for name, content in contents.items():
        with write_atomically(directory / name) as temporary_path:
            temporary_path.write_bytes(content)


def _read_manifest(path: Path) -> dict[str, list[str]]:
    if not path.exists():
        return {}
    manifest = read_json(path)
    validate_format(manifest if isinstance(manifest, dict) else {}, FORMAT, "report manifest", path)
    return manifest["files"]


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_replaceable(directory: Path, name: str, new_content: bytes, manifest: Mapping[str, list[str]]) -> bool:
    path = directory / name
    if not path.is_file():
        return not path.exists(follow_symlinks=False)
    content = path.read_bytes()
    if content == new_content:
        return True
    if name in manifest:
        return _hash_bytes(content) in manifest[name]
    return _has_signature(directory, path.suffix, content, new_content)


def _has_signature(directory: Path, suffix: str, content: bytes, new_content: bytes) -> bool:
    """Return whether `content` belongs to a report without a manifest, as tailtune 0.1.0 wrote them."""
    if suffix == ".html":
        return bool(_PAGE_SIGNATURE.search(content))
    if suffix == ".csv":
        first_column, _, _ = new_content.partition(b",")
        return content.startswith(BOM_UTF8 + first_column + b",") and b"\r\n" not in content
    if suffix == ".tex":
        match = _LATEX_SIGNATURE.match(content)
        new_match = _LATEX_SIGNATURE.match(new_content)
        return bool(match and new_match and match[1] == new_match[1])
    page_path = directory / PAGE_NAME
    if suffix == ".png" and page_path.is_file():
        page = page_path.read_bytes()
        if _PAGE_SIGNATURE.search(page):
            return b"base64," + base64.b64encode(content) + b" " in page
    return b"Matplotlib" in content and _has_latex_table(directory)


def _has_latex_table(directory: Path) -> bool:
    return any(_LATEX_SIGNATURE.match(path.read_bytes()) for path in directory.glob("report/*.tex"))
