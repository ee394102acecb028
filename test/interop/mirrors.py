"""A collector that keeps an Iceberg mirror, and ways to compare that with its Delta table."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import deltalake
from pyiceberg.table import StaticTable, Table

from programs import eventually
from traffic import Traffic
from values import assert_same_rows, rows_of


def read_mirror(table: Path) -> Table:
    """Opens it by its folder, as the docs do."""
    return StaticTable.from_metadata(str(table))


def delta_version(mirror: Table) -> int:
    return int(mirror.current_snapshot().summary["lakehouse.delta-version"])


def operations(mirror: Table) -> list[str]:
    return [snapshot.summary.operation.value for snapshot in mirror.snapshots()]


def live_rows(mirror: Table) -> list[tuple[int]]:
    """What PyIceberg answers to traffic.LIVE."""
    found = mirror.scan("otel_service_name = 'live'", ("otel_body",)).to_arrow()
    return sorted((int(body),) for body in found["otel_body"].to_pylist())


def assert_mirrors(mirror: Table, storage_options: dict[str, str] | None = None) -> None:
    """PyIceberg finds the files and values that delta-rs does, at the version that the snapshot names."""
    folder = mirror.location().split("/metadata/catalog-")[0]
    delta = deltalake.DeltaTable(folder, version=delta_version(mirror), storage_options=storage_options)
    files = [task.file.file_path.removeprefix("file://") for task in mirror.scan().plan_files()]
    assert sorted(files) == sorted(file.removeprefix("file://") for file in delta.file_uris())
    assert_same_rows(rows_of(mirror.scan().to_arrow()), rows_of(delta.to_pyarrow_table()))


class Mirroring(Traffic):
    """It publishes and compacts several times a second."""

    def __init__(self, lake: Path, catalog: dict[str, Any] | None = None, **settings: Any) -> None:
        iceberg = {"interval": "300ms"} | ({"catalog": catalog} if catalog else {})
        super().__init__(lake, **{"iceberg": iceberg, "upkeep": {"interval": "500ms"}} | settings)

    def wait_until_shown(self, load: Callable[[], Table]) -> Table:
        """Waits until a mirror has each record that was sent, once."""
        eventually(lambda: live_rows(load()) == self.each_once())
        return load()

    def compare_through_compaction(self, load: Callable[[], Table], compare: Callable[[Table], None]) -> None:
        """Compares after every few commits, with the next under way, until the collector has merged ten files."""

        def shows_a_merge() -> bool:
            for _ in range(3):
                self.commit_next()
            self.send_next()
            mirror = load()
            compare(mirror)
            return any(int(snapshot.summary["deleted-data-files"]) >= 10 for snapshot in mirror.snapshots())

        eventually(shows_a_merge, seconds=120)
        compare(self.wait_until_shown(load))
