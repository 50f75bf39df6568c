"""Counts passes and failures from exit codes, JUnit reports and Bazel's event stream."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


@dataclasses.dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @classmethod
    def of(cls, succeeded: bool) -> Tally:
        return cls(passed=1) if succeeded else cls(failed=1)

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    def __str__(self) -> str:
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        return f"{self.passed} passed, {self.failed} failed{skipped}"

    def given(self, succeeded: bool) -> Tally:
        """A program that failed counts as a failure, even if none of its cases did."""
        return self if succeeded or self.failed else self + Tally(failed=1)


def read_junit(report: Path) -> Tally:
    try:
        cases = ElementTree.parse(report).iter("testcase")
    except (OSError, ElementTree.ParseError):
        return Tally()  # The program died first; its exit code tells.
    tally = Tally()
    for case in cases:
        notes = {child.tag for child in case}
        if "skipped" in notes or case.get("status") == "notrun":
            tally += Tally(skipped=1)
        else:
            tally += Tally.of(not notes & {"failure", "error"})
    return tally


def read_bazel_events(events: Path) -> Tally:
    """Sums the cases of every test in a --build_event_json_file, cached ones included."""
    tally = Tally()
    for line in events.read_text().splitlines() if events.exists() else []:
        if result := json.loads(line).get("testResult"):
            uris = [f["uri"] for f in result.get("testActionOutput", []) if f["name"] == "test.xml"]
            cases = sum((read_junit(Path(unquote(urlparse(uri).path))) for uri in uris), Tally())
            tally += cases.given(result.get("status") == "PASSED")
    return tally
