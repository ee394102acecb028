"""Spark reads the mirror with Iceberg's runtime, and the same files with Delta Lake."""

import os
import time
from pathlib import Path

import delta_log
import samples
from mirrors import Mirroring, delta_version, operations, read_mirror
from programs import eventually, lakehouse
from spark_engine import Spark
from values import Row, assert_same_rows, read_with_delta_rs, rows_of


def hadoop_catalog(spark: Spark, lake: Path) -> str:
    """A catalog that goes by each table's version-hint.text."""
    return spark.iceberg_catalog(type="hadoop", warehouse=str(lake))


def read(spark: Spark, table: str) -> list[Row]:
    return rows_of(spark.session.sql(f"select * from {table}").toArrow())


def test_every_value_of_every_schema(spark, mirrored_lake):
    catalog = hadoop_catalog(spark, mirrored_lake)
    for name in samples.TABLE_NAMES:
        wanted = read_with_delta_rs(mirrored_lake / name)
        table = spark.session.table(f"{catalog}.{name}")
        assert table.columns == wanted.column_names
        assert_same_rows(rows_of(table.toArrow()), rows_of(wanted))
        # Iceberg's vectorised reader must be asked for, and serves only the queries that take no nested column.
        flat = [field.name for field in wanted.schema if field.type.num_fields == 0]
        vectorised = spark.session.read.option("vectorization-enabled", "true").table(f"{catalog}.{name}")
        vectorised = vectorised.select(*(f"`{column}`" for column in flat))
        assert "ColumnarToRow" in vectorised._jdf.queryExecution().executedPlan().toString()
        assert_same_rows(rows_of(vectorised.toArrow()), rows_of(wanted.select(flat)))


def test_a_mirror_is_read_by_its_folder_without_a_catalog(spark, mirrored_lake):
    found = spark.session.read.format("iceberg").load(str(mirrored_lake / "logs")).toArrow()
    assert_same_rows(rows_of(found), rows_of(read_with_delta_rs(mirrored_lake / "logs")))


def test_delta_lake_still_reads_a_mirrored_table(spark, mirrored_lake):
    wanted = rows_of(read_mirror(mirrored_lake / "traces").scan().to_arrow())
    assert_same_rows(read(spark, f"delta.`{mirrored_lake}/traces`"), wanted)


def test_an_incremental_read_sees_each_row_once_while_a_collector_writes_and_compacts(spark, lake):
    samples.import_logs(lake, range(100))
    lakehouse("iceberg", lake)
    logs = f"{hadoop_catalog(spark, lake)}.logs"
    start = read_mirror(lake / "logs").current_snapshot().snapshot_id
    seen = read(spark, logs)

    def read_on(mirror) -> None:
        nonlocal start
        end = mirror.current_snapshot().snapshot_id
        if end != start:
            between = {"start-snapshot-id": start, "end-snapshot-id": end}
            seen.extend(rows_of(spark.session.read.options(**between).table(logs).toArrow()))
            start = end
        wanted = rows_of(read_with_delta_rs(lake / "logs", delta_version(mirror)))
        assert_same_rows(seen, wanted)
        assert_same_rows(read(spark, f"{logs} version as of {end}"), wanted)

    with Mirroring(lake) as collector:
        collector.compare_through_compaction(lambda: read_mirror(lake / "logs"), read_on)
    assert len(seen) == 100 + collector.sent


def test_no_snapshot_shows_a_row_that_a_deletion_vector_has_deleted(spark, lake):
    samples.import_logs(lake, range(100))
    spark.register(lake)
    spark.set_properties("logs", {"delta.enableDeletionVectors": "true"})
    lakehouse("iceberg", lake)
    logs = f"{hadoop_catalog(spark, lake)}.logs"
    with Mirroring(lake, upkeep={"enabled": False}) as collector:
        collector.commit_next()
        spark.rows("delete from logs where otel_date < '2026-01-03' and n < 20")
        deleted_at = next(
            version for version in delta_log.versions(lake / "logs")
            if '"deletionVector":{' in (lake / f"logs/_delta_log/{version:020}.json").read_text())
        collector.commit_next()
        mirror = collector.wait_until_shown(lambda: read_mirror(lake / "logs"))
    for snapshot in mirror.snapshots():
        version = int(snapshot.summary["lakehouse.delta-version"])
        found = read(spark, f"{logs} version as of {snapshot.snapshot_id}")
        if not snapshot.summary["lakehouse.incomplete"]:
            assert_same_rows(found, read(spark, f"logs version as of {version}"))
        assert any(row["n"] == 1 for row in found) == (version < deleted_at)
    assert delta_version(mirror) > deleted_at


def test_a_mirror_is_mended_after_delta_lakes_vacuum_has_deleted_a_manifest(spark, lake):
    samples.import_logs(lake, range(10))
    lakehouse("iceberg", lake)
    [manifest] = lake.glob("logs/metadata/*-0.avro")
    last_month = time.time() - 30 * 86_400
    os.utime(manifest, (last_month, last_month))
    spark.rows(f"vacuum delta.`{lake}/logs`")
    assert not manifest.exists()
    lakehouse("iceberg", lake)
    found = read(spark, f"{hadoop_catalog(spark, lake)}.logs")
    assert_same_rows(found, rows_of(read_with_delta_rs(lake / "logs")))


def test_a_commit_to_the_mirror_stops_it_and_is_kept(spark, lake):
    samples.import_logs(lake, range(10))
    lakehouse("iceberg", lake)
    logs = f"{hadoop_catalog(spark, lake)}.logs"
    with Mirroring(lake, upkeep={"enabled": False}) as collector:
        spark.rows(f"insert into {logs} select * from {logs} where n = 1")
        collector.commit_next()
        eventually(lambda: "another engine has committed" in collector.job_error("iceberg"))
    assert spark.rows(f"select count(*), count_if(n = 1) from {logs}") == [(11, 2)]
    assert operations(read_mirror(lake / "logs")) == ["append", "append"]
    assert read_with_delta_rs(lake / "logs").num_rows == 11
