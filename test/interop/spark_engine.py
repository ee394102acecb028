"""A small local Spark with Delta Lake and Iceberg."""

import os
import uuid
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import SparkSession

from programs import ddl


class Scan(NamedTuple):
    """A query's answer, and how much Spark read for it."""

    rows: list[tuple[Any, ...]]
    files_read: int
    rows_read: int


class Spark:
    def __init__(self, folder: Path) -> None:
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        delta, iceberg = os.environ["DELTA_JARS"], os.environ["ICEBERG_JARS"]
        self.session = SparkSession.builder.master("local[2]").config(map={
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.sql.session.timeZone": "UTC",
            "spark.driver.extraClassPath": f"{delta}:{delta}/*:{iceberg}/spark/*",
            "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.delta.logStore.file.impl": "LinkLogStore",
            "spark.databricks.delta.retentionDurationCheck.enabled": "false",
            # The rest only saves time on small tables.
            "spark.driver.memory": "2g",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.cache.maxEntries": "2000",
            "spark.sql.sources.parallelPartitionDiscovery.parallelism": "2",
            "spark.databricks.delta.snapshotPartitions": "1",
        }).getOrCreate()

    def use_new_database(self) -> None:
        name = f"test_{uuid.uuid4().hex}"
        self.session.sql(f"create database {name}")
        self.session.sql(f"use {name}")

    def register(self, lake: Path) -> None:
        for statement in ddl(lake, "spark"):
            self.session.sql(statement)

    def iceberg_catalog(self, **properties: str) -> str:
        """Adds an Iceberg catalog, and returns its name."""
        name = f"iceberg_{uuid.uuid4().hex}"
        self.session.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
        for key, value in (properties | {"cache-enabled": "false"}).items():
            self.session.conf.set(f"spark.sql.catalog.{name}.{key}", value)
        return name

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Runs a statement, and sorts its answer."""
        return sorted(tuple(row) for row in self.session.sql(sql).collect())

    def set_properties(self, table: str, properties: dict[str, str]) -> None:
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
        self.session.sql(f"alter table {table} set tblproperties ({pairs})")

    def checkpoint(self, table: Path) -> None:
        # SQL has no statement for this. The method takes the cached version, which may lack our commits.
        self.forget_logs()
        logs = self.session._jvm.org.apache.spark.sql.delta.DeltaLog
        logs.forTable(self.session._jsparkSession, str(table)).checkpoint()

    def forget_logs(self) -> None:
        """Makes the next query begin from the newest checkpoint, as a new session would."""
        self.session._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()

    def scan(self, sql: str) -> Scan:
        frame = self.session.sql(sql)
        rows = sorted(tuple(row) for row in frame.collect())
        metrics = frame._jdf.queryExecution().executedPlan().collectLeaves().head().metrics()
        return Scan(rows, metrics.apply("numFiles").value(), metrics.apply("numOutputRows").value())
