"""Spark runs our statements for an archive, and reads the files of a Delta table."""

import os
from datetime import UTC, datetime

import pytest
from pyspark.sql import SparkSession

from programs import SHOP, lakehouse


@pytest.fixture
def spark(tmp_path):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = (SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").config("spark.sql.shuffle.partitions", "1")
               .config("spark.driver.host", "127.0.0.1").config("spark.sql.warehouse.dir", str(tmp_path / "warehouse")).getOrCreate())
    yield session
    session.stop()


def test_an_archive_and_its_summaries(spark, lake, tmp_path):
    cold, today = tmp_path / "cold", datetime.now(UTC).date().isoformat()
    lakehouse("import", lake, SHOP)
    lakehouse("archive", lake, "--to", cold, "--date", today, "--analytics")
    # Spark can get past this file only by pruning its day.
    unreadable = cold / "archive/logs/part_org_id=all/archive_date=2020-01-01/other.parquet"
    unreadable.parent.mkdir()
    unreadable.write_text("not Parquet")
    for statement in lakehouse("ddl", cold, "--dialect", "spark").split(";\n")[:-1]:
        spark.sql(statement)

    def rows(sql):
        return sorted(tuple(row) for row in spark.sql(sql).collect())

    assert rows(f"select otel_body, otel_attributes['user.id'] from logs where archive_date = '{today}'") == [
        ("card declined", "u1"), ("order placed", "u2")]
    assert rows("select count(*), max(otel_end_time_unix_nano - otel_start_time_unix_nano) from traces") == [(5, 300_000_000)]
    assert rows("select otel_histogram_bucket_counts from metrics where otel_instrument = 'histogram'") == [([1, 1],)]
    assert rows("select event_count, error_count from logs_sources") == [(2, 1)]
    assert rows("select size(field_names) from log_batches") == [(6,)]
    assert rows("select count(*) from logs_json_fields") == [(6,)]
    assert rows("select event_id, value_sum from g_analytics_snapshot_events") == [("order.paid", 15.0)]

    (tmp_path / "many.jsonl").write_text(SHOP.read_text().replace('"spans":[', '"spans":[' + "".join(
        f'{{"spanId":"{i + 1:016x}","startTimeUnixNano":"{1_767_268_800 * 10**9 + i * i}"}},' for i in range(3000)), 1))
    lakehouse("import", tmp_path / "second", tmp_path / "many.jsonl")
    spark.read.parquet(str(tmp_path / "second/traces")).createTempView("files")
    assert rows("select count(distinct otel_span_id), count(distinct otel_start_time_unix_nano) from files") == [(3005, 3004)]
