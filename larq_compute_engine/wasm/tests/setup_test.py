"""What the toolchain's set-up fetches is refused unless it has the pinned hash."""

import json

import pytest

from tools.support.host import SetupError
from tools.support.ports.wasm import sources, toolchain


def test_a_changed_archive_is_not_unpacked(tmp_path):
    with pytest.raises(SetupError, match="has no xnnpack_"):
        sources.unpack(tmp_path, tmp_path / "tree")
    (tmp_path / "xnnpack_0.0~git20241108.4ea82e5.orig.tar.xz").write_bytes(b"something else")
    with pytest.raises(SetupError, match="not the pinned 90bde2ca"):
        sources.unpack(tmp_path, tmp_path / "tree")
    assert not (tmp_path / "tree").exists()


def test_another_build_of_a_conda_package_is_refused(tmp_path):
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "conda-meta" / "binaryen-121-h1_0.json").write_text(json.dumps({"sha256": "ab"}))
    toolchain.check_pin(tmp_path, "binaryen", "121", "ab")
    with pytest.raises(SetupError, match="not the pinned cd"):
        toolchain.check_pin(tmp_path, "binaryen", "121", "cd")
