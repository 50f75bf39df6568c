"""What the result of compiling or linting a C++ file depends on."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_INCLUDE = re.compile(rb'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def with_includes(source: Path, root: Path) -> list[Path]:
    """Returns `source` and every file of the project that it includes, however indirectly."""
    found = [source]
    for path in found:
        for name in _INCLUDE.findall(path.read_bytes()):
            candidates = (root / name.decode(), path.parent / name.decode())
            found += [header for header in candidates if header.is_file() and header not in found]
    return found


def fingerprint(source: Path, root: Path, settings: Iterable[str]) -> str:
    """Returns a hash of the file, its includes and `settings`, wherever the checkout lies."""
    digest = hashlib.sha256("\0".join(settings).encode())
    for path in with_includes(source, root):
        digest.update(f"\0{path.relative_to(root)}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:32]
