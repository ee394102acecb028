"""Spark with Delta Lake reads the tables that we write."""

from datetime import UTC, datetime, timedelta

import samples
from programs import lakehouse
from values import assert_same_rows, read_with_delta_rs, rows_of


def test_every_value_of_every_schema(spark, varied_lake):
    spark.register(varied_lake)
    for name in samples.TABLE_NAMES:
        found, wanted = spark.session.table(name).toArrow(), read_with_delta_rs(varied_lake / name)
        assert found.column_names == wanted.column_names
        assert_same_rows(rows_of(found), rows_of(wanted))
    sent = [samples.log(n) for n in range(3000)]
    bodies = spark.rows("select otel_time_unix_nano, nvl(otel_body, '') from logs where otel_scope_name = 'samples'")
    assert bodies == sorted(
        (int(record["timeUnixNano"]), record.get("body", {}).get("stringValue", "")) for record in sent)


def test_time_travel(spark, lake):
    samples.import_logs(lake, range(10))
    samples.import_logs(lake, range(10, 30))
    lakehouse("compact", lake)
    samples.import_logs(lake, range(30, 35))
    spark.register(lake)
    history = spark.session.sql("describe history logs").selectExpr("version", "cast(timestamp as string)").collect()
    counts = []
    for version, time in sorted(history):
        wanted = rows_of(read_with_delta_rs(lake / "logs", version))
        counts.append(len(wanted))
        if wanted:
            found = spark.session.sql(f"select * from logs version as of {version}").toArrow()
            assert_same_rows(rows_of(found), wanted)
        assert spark.rows(f"select count(*) from logs timestamp as of '{time}'") == [(len(wanted),)]
    assert list(dict.fromkeys(filter(None, counts))) == [10, 30, 35]


def test_data_skipping_returns_exactly_the_matching_rows(spark, lake):
    for start in range(0, 400, 100):
        samples.import_logs(lake, range(start, start + 100))
    spark.register(lake)
    everything = rows_of(read_with_delta_rs(lake / "logs"))
    # The last record of a file holds its maximum, which the log has only to the millisecond.
    last = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=samples.time_of(399) // 1000)
    long_text = "z" * 300 + "b104"
    hundredth = samples.time_of(100)
    for condition, column, holds, most_files in [
        ("otel_date = '2026-01-02'", "otel_date", lambda v: v.day == 2, 4),
        (f"otel_timestamp >= '{last}'", "otel_timestamp", lambda v: v >= last, 1),
        (f"otel_time_unix_nano = {hundredth}", "otel_time_unix_nano", lambda v: v == hundredth, 1),
        ("otel_severity_number = 2", "otel_severity_number", lambda v: v == 2, 2),
        ("n between 99 and 100", "n", lambda v: v in (99, 100), 2),
        ("ratio > 49", "ratio", lambda v: v is not None and v > 49, 2),
        ("n is null", "n", lambda v: v is None, 8),
        (f"otel_body = '{long_text}'", "otel_body", lambda v: v == long_text, 8),
        ("otel_body > '\uffff'", "otel_body", lambda v: v is not None and v > "\uffff", 8),
    ]:
        scan = spark.scan(f"select otel_time_unix_nano from logs where {condition}")
        wanted = sorted((row["otel_time_unix_nano"],) for row in everything if holds(row[column]))
        assert wanted and scan.rows == wanted, condition
        assert scan.files_read <= most_files, condition


def test_data_skipping_keeps_nan_and_infinity(spark, varied_lake):
    metrics = spark.session.read.format("delta").load(str(varied_lake / "metrics"))
    tests = ["> 1e301", "= double('NaN')", "< -1e301", "between 0.1 and 8"]
    conditions = [f"otel_gauge_value {test}" for test in tests]
    # Spark cannot skip by a condition that is only selected.
    unskipped = metrics.selectExpr("otel_time_unix_nano", *conditions).collect()
    for column, condition in enumerate(conditions, 1):
        wanted = sorted(row[0] for row in unskipped if row[column])
        found = sorted(row[0] for row in metrics.where(condition).select("otel_time_unix_nano").collect())
        assert wanted and found == wanted, condition


def test_bloom_filters_return_exactly_the_matching_rows(spark, lake):
    samples.import_logs(lake, range(2000))
    lakehouse("compact", lake)
    # Without dictionaries and page indexes, only a Bloom filter can rule out an id that lies between a file's bounds.
    options = {"parquet.filter.dictionary.enabled": "false", "parquet.filter.columnindex.enabled": "false"}
    spark.session.read.format("delta").options(**options).load(str(lake / "logs")).createOrReplaceTempView("by_bloom")

    def look_up(n):
        return spark.scan(f"select otel_time_unix_nano from by_bloom where otel_trace_id = '{samples.trace_id(n)}'")

    for n in [1, 2, 500, 777, 1998, 1999]:
        assert look_up(n).rows == [(samples.time_of(n),)]
    assert look_up(5000) == ([], 2, 0)
