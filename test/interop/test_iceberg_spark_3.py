"""Iceberg 1.9 reads the mirror. Its vectorised reader knows fewer of Parquet's encodings than later ones do."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet

import samples
from values import assert_same_rows, read_with_delta_rs, rows_of


def test_every_flat_column_of_every_schema(mirrored_lake, tmp_path):
    packages = os.environ["SPARK_3"]
    environment = os.environ | {
        "PYTHONPATH": packages, "SPARK_HOME": f"{packages}/pyspark", "SPARK_LOCAL_IP": "127.0.0.1",
    }
    command = [sys.executable, Path(__file__).with_name("spark_3.py"), mirrored_lake, tmp_path, *samples.TABLE_NAMES]
    subprocess.run(command, env=environment, cwd=tmp_path, check=True)
    for name in samples.TABLE_NAMES:
        wanted = read_with_delta_rs(mirrored_lake / name)
        flat = [field.name for field in wanted.schema if field.type.num_fields == 0]
        assert_same_rows(rows_of(pyarrow.parquet.read_table(tmp_path / name)), rows_of(wanted.select(flat)))
