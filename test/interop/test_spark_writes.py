"""Spark changes a table while a collector writes to it."""

from collections.abc import Iterator
from pathlib import Path

import pytest

import delta_log
import samples
from programs import SHOP, documented_delete, lakehouse, query
from spark_engine import Spark
from traffic import LIVE, Traffic

PAST = "otel_date < '2026-01-03'"
OLD = f"select otel_time_unix_nano, otel_severity_text from logs where {PAST}"


@pytest.fixture
def traffic(spark: Spark, lake: Path) -> Iterator[Traffic]:
    samples.import_logs(lake, range(50))
    samples.import_logs(lake, range(50, 100))
    spark.register(lake)
    with Traffic(lake) as collector:
        collector.commit_next()
        yield collector


def assert_whole(spark: Spark, traffic: Traffic) -> None:
    traffic.assert_whole_after_compaction()
    assert spark.rows(LIVE) == traffic.each_once()


def test_delete_update_optimize_vacuum_and_add_column(spark, lake, traffic):
    with traffic.flowing():
        spark.set_properties("logs", {"delta.enableDeletionVectors": "true"})
        spark.rows(f"delete from logs where {PAST} and n < 20")
        assert any(add.get("deletionVector") for add in delta_log.actions(lake / "logs", "add"))
        kept = [n for n in range(100) if n >= 20 or n % 7 == 0]
        assert sorted(row[0] for row in query(lake, OLD)) == sorted(map(samples.time_of, kept))
        lakehouse("verify", lake)
        lakehouse("compact", lake)
        spark.rows("alter table logs add column price decimal(9, 2)")
        spark.rows(f"update logs set otel_severity_text = 'changed', price = 1.5 where {PAST} and n = 60")
        spark.rows("optimize logs")
    # A vacuum without retention is safe only between commits.
    before = set(lake.glob("logs/*/*.parquet"))
    spark.rows("vacuum logs retain 0 hours")
    assert before - set(lake.glob("logs/*/*.parquet"))
    with traffic.flowing():
        spark.rows("vacuum logs retain 1 hours")
    assert_whole(spark, traffic)
    assert sorted(query(lake, OLD)) == spark.rows(OLD)
    assert [row[0] for row in spark.rows(OLD)] == sorted(map(samples.time_of, kept))
    priced = query(lake, "select n, otel_severity_text, price from logs where price is not null")
    assert priced == [(60, "changed", 1.5)]
    delta_log.assert_observed(lake)


def test_restore_takes_out_later_records_and_they_are_not_committed_again(spark, lake, traffic):
    version = delta_log.versions(lake / "logs")[-1]
    traffic.commit_next()
    spark.rows(f"delete from logs where {PAST}")
    spark.rows(f"restore table logs to version as of {version}")
    traffic.commit_next()
    lakehouse("compact", lake)
    lakehouse("verify", lake)
    assert spark.rows(LIVE) == sorted(query(lake, LIVE)) == [(0,), (2,)]
    assert len(spark.rows(OLD)) == 100
    delta_log.assert_observed(lake)


def test_a_table_with_retired_positions_takes_updates_and_its_constraint_can_be_dropped(spark, lake, traffic):
    delta_log.require_upgrade(lake / "logs")
    traffic.commit_next()
    spark.rows(f"update logs set otel_severity_text = 'changed' where {PAST} and n = 60")
    assert query(lake, "select n from logs where otel_severity_text = 'changed'") == [(60,)]
    spark.rows("alter table logs drop constraint upgrade_lakehouse_to_write_retired_positions")
    traffic.commit_next()
    assert_whole(spark, traffic)


def test_features_that_we_honour(spark, lake, traffic):
    with traffic.flowing():
        spark.set_properties("logs", {
            "delta.enableChangeDataFeed": "true",
            "delta.enableInCommitTimestamps": "true",
            "delta.checkpointPolicy": "v2",
            "delta.feature.domainMetadata": "supported",
        })
        start = delta_log.versions(lake / "logs")[-1]
        spark.rows(f"delete from logs where {PAST} and n = 1")
        spark.checkpoint(lake / "logs")
        spark.set_properties("logs", {"delta.appendOnly": "true", "delta.checkpointInterval": "2"})
    traffic.commit_next()
    traffic.commit_next()
    spark.forget_logs()
    assert_whole(spark, traffic)
    changes = f"table_changes('logs', {start})"
    assert spark.rows(f"select n from {changes} where _change_type = 'delete'") == [(1,)]
    inserted = spark.rows(f"select cast(otel_body as int) from {changes} where _change_type = 'insert'")
    assert inserted and inserted == traffic.each_once()[-len(inserted):]
    delta_log.assert_observed(lake)


def test_a_delete_conflicts_with_appends_unless_it_excludes_today(spark, lake, traffic):
    with traffic.flowing(), pytest.raises(Exception, match="ConcurrentAppendException|DELTA_CONCURRENT_APPEND"):
        # A delete gets through if no commit happens to fall within it.
        for n in range(1, 100, 7):
            spark.rows(f"delete from logs where n = {n}")
    lakehouse("import", lake, SHOP)
    with traffic.flowing():
        assert spark.rows(documented_delete("Spark")) == [(1,)]
    assert query(lake, "select otel_body from logs where otel_service_name = 'checkout'") == [("order placed",)]
    assert_whole(spark, traffic)
