"""Compares what two engines read, value by value."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import deltalake
import pyarrow

Row = dict[str, Any]


def read_with_delta_rs(table: Path, version: int | None = None) -> pyarrow.Table:
    return deltalake.DeltaTable(table, version=version).to_pyarrow_table()


def rows_of(table: pyarrow.Table) -> list[Row]:
    return table.to_pylist(maps_as_pydicts="strict")


def spelled(value: object) -> str:
    """Spells a value so that NaN equals NaN, while 0.0, -0.0, 0 and null all differ."""
    match value:
        case dict():
            return "{" + ", ".join(f"{key!r}: {spelled(value[key])}" for key in sorted(value)) + "}"
        case list():
            return "[" + ", ".join(map(spelled, value)) + "]"
        case datetime():
            return value.astimezone(UTC).isoformat()
        case _:
            return repr(value)


def cells(rows: list[Row]) -> Counter[str]:
    return Counter(f"{name}={spelled(value)}" for row in rows for name, value in row.items())


def assert_same_rows(found: list[Row], wanted: list[Row]) -> None:
    assert wanted, "there is nothing to compare"
    got, want = Counter(map(spelled, found)), Counter(map(spelled, wanted))
    if got != want:
        extra, missing = list(cells(found) - cells(wanted)), list(cells(wanted) - cells(found))
        summary = f"{len(found)} rows differ from the {len(wanted)} wanted"
        raise AssertionError(f"{summary}\nextra: {extra[:5]}\nmissing: {missing[:5]}")
