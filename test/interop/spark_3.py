"""Reads mirrors with Spark 3.5 and Iceberg 1.9, under their default settings. It needs a process of its own.

Its arguments are a lake and a folder. For each further one, a table, it leaves the flat columns in the folder as
Parquet. Those are the columns for which Spark would choose Iceberg's vectorised reader.
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql.types import AtomicType

lake, answers, *names = sys.argv[1:]
spark = SparkSession.builder.master("local[2]").config(map={
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.warehouse.dir": f"{answers}/warehouse",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}).getOrCreate()
for name in names:
    table = spark.read.format("iceberg").load(f"{lake}/{name}")
    flat = table.select(*(f"`{field.name}`" for field in table.schema if isinstance(field.dataType, AtomicType)))
    flat.write.parquet(f"{answers}/{name}")
