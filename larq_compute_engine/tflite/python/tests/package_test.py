import errno
import os
import subprocess
import sys

import pytest

import larq_compute_engine as lce
from larq_compute_engine.files import write_atomically


def test_running_a_model_imports_neither_tensorflow_nor_xdsl():
    script = """
import sys
import larq_compute_engine as lce
from larq_compute_engine.tflite.python.tests import models
print(lce.testing.Interpreter(models.negate((1, 1))).predict([[2]]))
print(sorted({"tensorflow", "xdsl", "rich"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[[-2.]]\n[]\n"


def test_lazy_names_are_listed_and_unknown_ones_refused():
    assert set(lce.__all__) <= set(dir(lce))
    with pytest.raises(AttributeError, match="no attribute 'convert'"):
        _ = lce.convert


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o640)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failed_write_leaves_everything_as_it_was(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    target = tmp_path / "target"
    target.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        write_atomically(target, b"new")
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_bytes() == b"old"


def test_a_write_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent/target"):
        write_atomically(tmp_path / "absent" / "target", b"")
