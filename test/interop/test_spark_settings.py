"""We honour the properties and features that Spark gives a table."""

from pathlib import Path

import pyarrow.parquet

import delta_log
import samples
from programs import eventually, lakehouse, query, summary
from traffic import LIVE, Traffic


def files(table: Path, pattern: str) -> set[Path]:
    return {file for file in table.glob(pattern) if not file.name.startswith(".")}


def vacuum_now(lake: Path) -> None:
    lakehouse("vacuum", lake, "--older-than", "0s", "--force")


def test_vacuum_keeps_files_for_the_tables_own_retention(spark, lake):
    samples.import_logs(lake, range(10))
    version = delta_log.versions(lake / "logs")[-1]
    spark.register(lake)
    spark.set_properties("logs", {"delta.deletedFileRetentionDuration": "interval 30 days"})
    replaced = files(lake / "logs", "*=*/*.parquet")
    lakehouse("compact", lake)
    vacuum_now(lake)
    earlier = spark.rows(f"select otel_time_unix_nano from logs version as of {version}")
    assert earlier == sorted((samples.time_of(n),) for n in range(10))
    spark.rows("alter table logs unset tblproperties ('delta.deletedFileRetentionDuration')")
    vacuum_now(lake)
    assert not replaced & files(lake / "logs", "*=*/*.parquet")


def test_the_table_goes_on_after_a_feature_is_dropped(spark, lake):
    samples.import_logs(lake, range(10))
    spark.register(lake)
    with Traffic(lake) as traffic:
        traffic.commit_next()
        spark.set_properties("logs", {"delta.enableDeletionVectors": "true"})
        spark.rows("delete from logs where n = 1")
        traffic.commit_next()
        spark.rows("alter table logs drop feature deletionVectors")
        assert "checkpointProtection" in delta_log.features(lake / "logs")
        traffic.commit_next()

        spark.rows("alter table logs add constraint dated check (otel_date is not null)")
        traffic.send_next()
        eventually(lambda: "checkConstraints" in (traffic.table("logs")["last_error"] or ""))
        spark.rows("alter table logs drop constraint dated")
        spark.rows("alter table logs drop feature checkConstraints")
        eventually(lambda: traffic.table("logs")["imported"]["records"] == traffic.sent)
    traffic.assert_whole_after_compaction()
    vacuum_now(lake)
    spark.forget_logs()
    assert spark.rows(LIVE) == traffic.each_once()
    assert len(spark.rows("select otel_time_unix_nano from logs")) == 9 + traffic.sent
    delta_log.assert_observed(lake)


def test_statistics_survive_a_checkpoint_that_has_them_only_as_a_struct(spark, lake):
    samples.import_logs(lake, range(100))
    samples.import_logs(lake, range(100, 200))
    spark.register(lake)
    spark.set_properties("logs", {
        "delta.checkpoint.writeStatsAsJson": "false",
        "delta.checkpoint.writeStatsAsStruct": "true",
        "delta.checkpointInterval": "2",
    })
    spark.checkpoint(lake / "logs")
    theirs = delta_log.last_checkpoint(lake / "logs")
    add = pyarrow.parquet.read_schema(lake / f"logs/_delta_log/{theirs:020}.checkpoint.parquet").field("add").type
    assert "stats_parsed" in add.names and "stats" not in add.names
    assert summary(lake)["rows"] == 200
    lakehouse("verify", lake)

    with Traffic(lake) as traffic:
        while delta_log.last_checkpoint(lake / "logs") == theirs:
            assert traffic.sent < 10
            traffic.commit_next()
    assert summary(lake)["rows"] == 200 + traffic.sent
    spark.forget_logs()
    time = samples.time_of(199)
    for condition in [f"otel_time_unix_nano = {time}", f"otel_timestamp = timestamp_micros({time // 1000})"]:
        scan = spark.scan(f"select otel_time_unix_nano from logs where {condition}")
        assert (scan.rows, scan.files_read) == ([(time,)], 1)


def test_our_transactions_do_not_expire(spark, lake):
    samples.import_logs(lake, range(10))
    spark.register(lake)
    spark.set_properties("logs", {"delta.setTransactionRetentionDuration": "interval 0 seconds"})
    with Traffic(lake) as traffic:
        traffic.commit_next()
    spark.checkpoint(lake / "logs")
    checkpoint = lake / f"logs/_delta_log/{delta_log.last_checkpoint(lake / 'logs'):020}.checkpoint.parquet"
    kept = pyarrow.parquet.read_table(checkpoint, columns=["txn"])["txn"].drop_null().to_pylist()
    newest = {txn["appId"]: txn["version"] for txn in delta_log.actions(lake / "logs", "txn")}
    assert newest and {txn["appId"]: txn["version"] for txn in kept} == newest
    samples.import_logs(lake, range(10))
    with traffic:
        traffic.send_next()
    assert spark.rows(LIVE) == traffic.each_once()
    assert summary(lake)["rows"] == 12


def test_vacuum_deletes_expired_deletion_vectors_and_change_data(spark, lake):
    table = lake / "logs"
    samples.import_logs(lake, range(20))
    spark.register(lake)
    spark.set_properties("logs", {"delta.enableDeletionVectors": "true", "delta.enableChangeDataFeed": "true"})
    spark.rows("delete from logs where n = 2")
    expired = files(table, "**/deletion_vector_*.bin")
    spark.rows("update logs set n = -4 where n = 4")
    live = files(table, "**/deletion_vector_*.bin") - expired
    assert expired and live and files(table, "_change_data/**/*.parquet")
    numbers = "select otel_time_unix_nano, n from logs"
    wanted = spark.rows(numbers)

    lakehouse("vacuum", lake)
    assert files(table, "**/deletion_vector_*.bin") == expired | live and files(table, "_change_data/**/*.parquet")
    vacuum_now(lake)
    assert files(table, "**/deletion_vector_*.bin") == live
    assert not files(table, "_change_data/**/*.parquet")
    lakehouse("verify", lake)
    assert spark.rows(numbers) == sorted(query(lake, numbers)) == wanted
    assert len(wanted) == 19


def test_a_variant_column_stops_nothing_and_keeps_its_values(spark, lake):
    samples.import_logs(lake, range(10))
    spark.register(lake)
    with Traffic(lake) as traffic:
        traffic.commit_next()
        spark.rows("alter table logs add column detail variant")
        spark.rows("""update logs set detail = parse_json('{"tries": 3}') where n = 2""")
        traffic.commit_next()
        # These lie in the same day as Spark's file, so a compaction would take all together.
        samples.import_logs(lake, range(10, 20))
        samples.import_logs(lake, range(20, 30))
        traffic.commit_next()
    before = summary(lake)["files"]
    traffic.assert_whole_after_compaction()
    assert summary(lake)["files"] < before
    assert len(query(lake, "select * from logs")) == 33
    assert spark.rows("select n, to_json(detail) from logs where detail is not null") == [(2, '{"tries":3}')]
    assert spark.rows(LIVE) == traffic.each_once()
