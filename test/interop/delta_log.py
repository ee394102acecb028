"""Looks into a Delta table's log as plain JSON."""

import json
from pathlib import Path
from typing import Any

from programs import lakehouse, query, summary


def versions(table: Path) -> list[int]:
    return sorted(int(entry.stem) for entry in (table / "_delta_log").glob("?" * 20 + ".json"))


def actions(table: Path, kind: str) -> list[dict[str, Any]]:
    """All actions of one kind, oldest first."""
    entries = (table / f"_delta_log/{version:020}.json" for version in versions(table))
    lines = (line for entry in entries for line in entry.read_text().splitlines())
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def features(table: Path) -> list[str]:
    return actions(table, "protocol")[-1].get("writerFeatures", [])


def last_checkpoint(table: Path) -> int:
    return json.loads((table / "_delta_log/_last_checkpoint").read_text())["version"]


def assert_observed(lake: Path) -> None:
    """`observe` gives each commit's operation, knows every action, and ends with the live files."""
    observed = lake.parent / "observed"
    lakehouse("observe", observed, lake / "logs")
    operations = [(commit["operation"],) for commit in actions(lake / "logs", "commitInfo")]
    assert query(observed, "select operation from commitinfosnapshots order by commit_version") == operations
    assert query(observed, "select count(unknown_action) from rawactions") == [(0,)]
    newest = versions(lake / "logs")[-1]
    live = query(observed, f"select count(*) from actionsnapshots where commit_version = {newest}")
    assert live == [(summary(lake)["files"],)]
