import json
import re

import numpy as np

from larq_compute_engine.cli.main import main


def test_reports_the_fastest_kernel_and_versions(capsys):
    assert main(["info", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["kernel"] == report["supported_kernels"][0]
    assert report["versions"]["numpy"] == np.__version__


def test_warns_of_a_forced_slow_kernel(monkeypatch, capsys):
    monkeypatch.setenv("LCE_KERNEL", "reference")
    assert main(["info"]) == 0
    assert re.search(r"^Kernel +reference \(not SIMD", capsys.readouterr().out, re.MULTILINE)


def test_names_an_unknown_kernel(monkeypatch, capsys):
    monkeypatch.setenv("LCE_KERNEL", "abacus")
    assert main(["info"]) == 1
    assert re.fullmatch(r"error: .*abacus.*\n", capsys.readouterr().err)
