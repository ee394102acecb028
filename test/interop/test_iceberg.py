"""PyIceberg reads the mirror, with no catalog."""

from datetime import UTC, datetime, timedelta

import deltalake
import pyarrow.parquet
from pyiceberg.expressions import EqualTo, GreaterThan, GreaterThanOrEqual, IsNaN, IsNull, LessThan

import samples
from mirrors import Mirroring, assert_mirrors, operations, read_mirror
from programs import eventually, lakehouse
from values import assert_same_rows, read_with_delta_rs, rows_of


def test_every_value_of_every_schema(mirrored_lake):
    for name in samples.TABLE_NAMES:
        assert_mirrors(read_mirror(mirrored_lake / name))


def test_while_a_collector_writes_and_compacts(lake):
    samples.import_logs(lake, range(100))
    with Mirroring(lake) as collector:
        eventually((lake / "logs/metadata/version-hint.text").exists)
        collector.compare_through_compaction(lambda: read_mirror(lake / "logs"), assert_mirrors)
    assert set(operations(read_mirror(lake / "logs"))) == {"append", "replace"}


def test_skipping_files_returns_exactly_the_matching_rows(lake):
    samples.import_logs(lake, range(100))
    lakehouse("iceberg", lake)
    for start in range(100, 400, 100):
        samples.import_logs(lake, range(start, start + 100))
    mirror, everything = read_mirror(lake / "logs"), rows_of(read_with_delta_rs(lake / "logs"))
    # The last record of a file holds its maximum, which the Delta log has only to the millisecond.
    last = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=samples.time_of(399) // 1000)
    long_text = "z" * 300 + "b104"
    for condition, holds, most_files in [
        (EqualTo("otel_date", "2026-01-02"), lambda v: v.day == 2, 4),
        (GreaterThanOrEqual("otel_timestamp", last.isoformat()), lambda v: v >= last, 1),
        (EqualTo("otel_severity_number", 2), lambda v: v == 2, 2),
        (EqualTo("n", 99), lambda v: v == 99, 1),
        (GreaterThan("ratio", 49.0), lambda v: v is not None and v > 49, 2),
        (IsNull("n"), lambda v: v is None, 8),
        (EqualTo("otel_body", long_text), lambda v: v == long_text, 8),
        (GreaterThan("otel_body", "\uffff"), lambda v: v is not None and v > "\uffff", 8),
    ]:
        scan = mirror.scan(condition)
        assert_same_rows(rows_of(scan.to_arrow()), [row for row in everything if holds(row[condition.term.name])])
        assert len(list(scan.plan_files())) <= most_files, condition


def test_skipping_files_keeps_nan_and_infinity(mirrored_lake):
    mirror, column = read_mirror(mirrored_lake / "metrics"), "otel_gauge_value"
    gauges = [row for row in rows_of(read_with_delta_rs(mirrored_lake / "metrics")) if row[column] is not None]
    for condition, holds in [
        (IsNaN(column), lambda v: v != v),
        (GreaterThan(column, 1e301), lambda v: v > 1e301),
        (LessThan(column, -1e301), lambda v: v < -1e301),
    ]:
        assert_same_rows(rows_of(mirror.scan(condition).to_arrow()), [row for row in gauges if holds(row[column])])


def test_the_mirror_stays_readable_after_a_delete_by_delta_rs(lake):
    samples.import_logs(lake, range(20))
    lakehouse("iceberg", lake)
    deltalake.DeltaTable(lake / "logs").delete("n = 1")
    samples.import_logs(lake, range(20, 30))
    mirror = read_mirror(lake / "logs")
    assert operations(mirror) == ["append", "overwrite", "append", "replace"]
    found = rows_of(mirror.scan().to_arrow())
    assert len(found) == 29
    assert_same_rows(found, rows_of(read_with_delta_rs(lake / "logs")))

    lakehouse("iceberg", lake, "--rewrite")
    mirror = read_mirror(lake / "logs")
    assert_mirrors(mirror)
    assert_same_rows(rows_of(mirror.scan().to_arrow()), found)
    ids = {field.name: field.field_id for field in mirror.schema().fields}
    for task in mirror.scan().plan_files():
        schema = pyarrow.parquet.read_schema(task.file.file_path.removeprefix("file://"))
        assert {field.name: int(field.metadata[b"PARQUET:field_id"]) for field in schema} == ids
