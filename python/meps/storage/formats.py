"""The kinds of file that meps writes: which names suit one, and whether a file is one."""

import mimetypes
import os
import re
from pathlib import Path
from typing import NamedTuple

_MORE_SUFFIXES = (
    ".meps .hif .xlsx .xlsm .ods .docx .parquet .feather .pkl .pickle .joblib .npy .npz .pt .pth "
    ".onnx .yaml .yml .toml .jsonl .md .tex .ipynb .graphml .gexf .gml .gv .cpp .gz .bz2 .xz .webp"
)
"""Of formats that Python's own table lacks."""


class FileFormat(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    """The usual one is first."""
    start: bytes
    """A pattern for the first bytes, as meps writes them."""

    def require_name(self, path: str | os.PathLike[str]) -> None:
        """Refuse a name that says another format. One that says none, such as run.2, passes."""
        suffix = Path(path).suffix.lower()
        if suffix in self.suffixes:
            return
        kind = mimetypes.MimeTypes().types_map[True].get(suffix, "application/octet-stream")
        if kind != "application/octet-stream" or suffix in _MORE_SUFFIXES.split():
            raise ValueError(
                f"{os.fspath(path)!r} would pass for a {suffix} file, but hold {self.name}; name "
                f"it {Path(path).with_suffix(self.suffixes[0]).name!r}"
            )

    def may_replace(self, path: Path) -> bool:
        """Whether the file is absent, empty, or of this kind."""
        if not path.exists():
            return True
        with path.open("rb") as file:
            start = file.read(1024)
        return not start or re.match(self.start, start, re.DOTALL) is not None


AGENT = FileFormat("a saved agent", (".meps", ".zip", ".npz"), rb"PK\x03\x04.{26}meps\.json")
REPORT = FileFormat(
    "a report in HTML",
    (".html", ".htm"),
    rb"<!doctype html>.*default-src 'none'; img-src data:; style-src 'sha256-",
)
HIF = FileFormat(
    "a hypergraph in HIF",
    (".json", ".hif"),
    rb'\{"network-type": "directed",\n"metadata": \{"walk"',
)
PYTHON = FileFormat("a policy in Python", (".py",), rb"# Written by meps\.")
C = FileFormat("a policy in C", (".c", ".h"), rb"/\* Written by meps\.")
DRAWN = "Drawn by meps"
PICTURE = FileFormat("a picture", (".png", ".svg", ".pdf"), b".*" + DRAWN.encode())
"""A PDF names its maker at its end, and so is never replaced."""
