import json
from pathlib import Path

import pytest

from tools.support import bazel, dependencies, host, packages, python_env
from tools.support.cxx_sources import fingerprint
from tools.support.host import SetupError
from tools.support.results import Tally, read_bazel_events


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    """PATH holds only the programs that a test writes. Returns the function that writes one."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("LCE_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("BAZEL_REAL", "CXX"):
        monkeypatch.delenv(name, raising=False)

    def program(name, script):
        path = folder / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    return program


def test_an_interrupted_install_starts_afresh_and_a_finished_one_is_kept():
    def install(folder, name):
        folder.mkdir()
        (folder / name).touch()
        if name == "interrupted":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        host.cached("thing", lambda folder: install(folder, "interrupted"))
    host.cached("thing", lambda folder: install(folder, "finished"))
    folder = host.cached("thing", lambda folder: install(folder, "needless"))
    assert [path.name for path in folder.glob("[!.]*")] == ["finished"]


def test_a_failed_command_shows_what_it_printed(bare_machine):
    with pytest.raises(SetupError, match=r"(?s)solver` failed.*no such version"):
        host.run(bare_machine("solver", "echo no such version >&2; exit 1"))


def test_missing_tools_are_named_with_a_remedy():
    with pytest.raises(SetupError, match=r"C\+\+17 compiler is missing.*apt-get install g\+\+"):
        host.find_compiler()
    with pytest.raises(SetupError, match=r"(?s)Bazel is missing.*PATH.*micromamba.*apt-get"):
        bazel.command_line(["build"])


def test_python_is_found_by_what_it_is_and_not_by_its_name(bare_machine, monkeypatch):
    monkeypatch.setattr("sys.executable", bare_machine("python", "echo 3.9"))
    bare_machine("python3.11", "exit 127")
    right = bare_machine("python3", "echo 3.11")
    assert python_env.find_python.__wrapped__() == right


def test_uv_follows_pips_index(bare_machine, monkeypatch):
    listing = "echo \"global.index-url='file:///mirror'\""
    monkeypatch.setattr("sys.executable", bare_machine("python", listing))
    assert python_env._uv_settings.__wrapped__()["UV_DEFAULT_INDEX"] == "file:///mirror"


def test_a_variable_overrides_a_dependency_and_is_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("LCE_FASHION_MNIST_DIR", str(tmp_path))
    with pytest.raises(SetupError, match=r"LCE_FASHION_MNIST_DIR is .*, which has no t10k"):
        dependencies.fashion_mnist()
    (tmp_path / "t10k-images-idx3-ubyte.gz").touch()
    assert dependencies.fashion_mnist() == tmp_path.resolve()


def test_debian_packages_are_fetched_with_private_lists_when_the_systems_fail(bare_machine):
    bare_machine(
        "apt-get", 'case "$*" in *Lists*download*) : > a.deb;; *update) ;; *) exit 1;; esac'
    )
    bare_machine("dpkg", '/bin/mkdir -p "$3/usr"')
    assert (packages.debian_packages("a") / "usr").is_dir()


@pytest.mark.parametrize(
    ("version", "expected"),
    [("7.1.0", "own"), ("4.2.3", "old"), ("no_version", "old"), ("8.0.0", "conda")],
)
def test_the_users_bazel_is_used_if_it_can_be(version, expected, bare_machine, monkeypatch):
    own = bare_machine("bazel", f"echo bazel {version}")
    prefix = host.cache_dir() / "conda"
    monkeypatch.setattr(bazel, "conda_package", lambda *_: prefix)
    command, _ = bazel.command_line(["version"])
    assert Path(command[0]) == (prefix / "bin/bazel-real" if expected == "conda" else own)
    assert ("--noworkspace_rc" in command) == (expected == "old")


def test_debians_launcher_is_passed_over_for_the_binary_beside_it(bare_machine, monkeypatch):
    launcher = bare_machine("bazel", "export BAZEL_REAL; exit 1")
    binary = bare_machine("bazel-4", "echo bazel 4.2.3")
    monkeypatch.setenv("BAZEL_REAL", f"{launcher}-7.7.1")
    assert bazel.command_line(["version"])[0][0] == str(binary)


def test_only_commands_that_build_get_the_disk_cache():
    option = f"--disk_cache={host.cache_dir()}/bazel-disk-cache"
    assert bazel.with_disk_cache(["--batch", "run", "//a"]) == ["--batch", "run", option, "//a"]
    assert bazel.with_disk_cache(["help", "build"]) == ["help", "build"]


def test_a_fingerprint_follows_includes_and_settings_but_not_the_location(tmp_path):
    def of(folder, inner="", unused="", flag="-O2"):
        root = tmp_path / folder
        root.mkdir()
        (root / "a.cc").write_text('#include <vector>\n#include "outer.h"')
        (root / "outer.h").write_text('  #  include "inner.h"')
        (root / "inner.h").write_text(f'#include "outer.h"\n{inner}')
        (root / "unused.h").write_text(unused)
        return fingerprint(root / "a.cc", root, [flag])

    base = of("base")
    assert of("moved", unused="int x;") == base
    assert len({base, of("edited", inner="int x;"), of("flagged", flag="-O0")}) == 3


def test_cases_are_counted_and_a_crash_is_a_failure(tmp_path):
    reports = {
        "mixed": ("FAILED", "<testcase/><testcase><failure/></testcase>"),
        "good one": ("PASSED", "<testcase/><testcase><skipped/></testcase>"),
        "crashed": ("FAILED", "<testcase"),
        "leaked": ("FAILED", "<testcase/>"),
    }
    lines = ['{"progress": {}}']
    for name, (status, cases) in reports.items():
        (tmp_path / name).write_text(f"<testsuites>{cases}</testsuites>")
        output = [{"name": "test.xml", "uri": (tmp_path / name).as_uri()}]
        lines.append(json.dumps({"testResult": {"status": status, "testActionOutput": output}}))
    (tmp_path / "events").write_text("\n".join(lines))
    assert str(read_bazel_events(tmp_path / "events")) == "3 passed, 3 failed, 1 skipped"
    assert Tally(passed=5).given(succeeded=False) == Tally(passed=5, failed=1)
