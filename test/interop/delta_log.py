"""Looks into a Delta table's log as plain JSON."""

import json
from pathlib import Path
from typing import Any

import pyarrow.fs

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


def require_upgrade(table: Path | pyarrow.fs.FileSystem) -> None:
    """Adds the constraint that comes with retired positions, which would otherwise take 55,000 imported files."""
    files = pyarrow.fs.SubTreeFileSystem(str(table), pyarrow.fs.LocalFileSystem()) if isinstance(table, Path) else table
    listed = files.get_file_info(pyarrow.fs.FileSelector("_delta_log"))
    entries = sorted(file.path for file in listed if file.extension == "json")
    lines = [json.loads(line) for entry in entries for line in files.open_input_stream(entry).read().splitlines()]
    metadata = [line["metaData"] for line in lines if "metaData" in line][-1]
    metadata["configuration"]["delta.constraints.upgrade_lakehouse_to_write_retired_positions"] = "true"
    change = [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 3}}, {"metaData": metadata}]
    with files.open_output_stream(f"_delta_log/{len(entries):020}.json") as entry:
        entry.write("\n".join(map(json.dumps, change)).encode())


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
