"""A Spark stream follows a table through our commits, compaction and retention."""

import pytest
from pyspark.errors import StreamingQueryException

import samples
from programs import Collector, eventually, lakehouse, query


def test_a_stream_gets_each_row_once_and_needs_ignore_deletes_for_retention(spark, lake, tmp_path):
    def catch_up(**options):
        source = spark.session.readStream.format("delta").options(**options).load(str(lake / "logs"))
        sink = source.select("otel_time_unix_nano").writeStream.option("checkpointLocation", str(tmp_path / "progress"))
        sink.trigger(availableNow=True).start(str(tmp_path / "out"), format="parquet").awaitTermination()
        return sorted(time for (time,) in spark.session.read.parquet(str(tmp_path / "out")).collect())

    def times(count):
        return sorted(map(samples.time_of, range(count)))

    samples.import_logs(lake, range(10))
    assert catch_up() == times(10)
    samples.import_logs(lake, range(10, 20))
    lakehouse("compact", lake)
    samples.import_logs(lake, range(20, 30))
    assert catch_up() == times(30)

    with Collector(lake, tables=samples.TABLES[:1], retention="24h", upkeep={"interval": "1s"}):
        eventually(lambda: query(lake, "select count(*) from logs") == [(0,)])
    samples.import_logs(lake, range(30, 40))
    with pytest.raises(StreamingQueryException, match="DELTA_SOURCE_IGNORE_DELETE"):
        catch_up()
    assert catch_up(ignoreDeletes="true") == times(40)
