"""Spark runs our statements for an archive."""

from datetime import UTC, datetime

from programs import SHOP, lakehouse


def test_an_archive_and_its_summaries(spark, lake, tmp_path):
    cold, today = tmp_path / "cold", datetime.now(UTC).date().isoformat()
    lakehouse("import", lake, SHOP)
    lakehouse("archive", lake, "--to", cold, "--date", today, "--analytics")
    # Spark can get past this file only by pruning its day.
    unreadable = cold / "archive/logs/part_org_id=all/archive_date=2020-01-01/other.parquet"
    unreadable.parent.mkdir()
    unreadable.write_text("not Parquet")
    spark.register(cold)
    rows = spark.rows
    assert rows(f"select otel_body, otel_attributes['user.id'] from logs where archive_date = '{today}'") == [
        ("card declined", "u1"), ("order placed", "u2")]
    spans = rows("select count(*), max(otel_end_time_unix_nano - otel_start_time_unix_nano) from traces")
    assert spans == [(5, 300_000_000)]
    assert rows("select otel_histogram_bucket_counts from metrics where otel_instrument = 'histogram'") == [([1, 1],)]
    assert rows("select event_count, error_count from logs_sources") == [(2, 1)]
    assert rows("select size(field_names) from log_batches") == [(6,)]
    assert rows("select count(*) from logs_json_fields") == [(6,)]
    assert rows("select event_id, value_sum from g_analytics_snapshot_events") == [("order.paid", 15.0)]
