"""The manual's links, scripts and Bazel packages exist. It needs the whole checkout."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links(page):
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_scripts_and_packages(page):
    text = page.read_text()
    for script in re.findall(r"(?<![\w/])((?:tools|benchmarks)/[\w/.]*\w)", text):
        assert (ROOT / script).exists(), script
    for package in re.findall(r"(?<![\w:/])//(\w[\w/]*\w)", text):
        assert (ROOT / package / "BUILD").exists(), package
