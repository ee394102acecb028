"""ClickHouse, which has a Parquet reader of its own, reads our Delta tables."""

import chdb
import pyarrow

import samples
from values import Row, assert_same_rows, read_with_delta_rs, rows_of


def as_in_clickhouse(table: pyarrow.Table) -> list[Row]:
    """ClickHouse has no null array, and gives an empty one."""
    arrays = [field.name for field in table.schema if pyarrow.types.is_list(field.type)]
    return [row | {name: row[name] or [] for name in arrays} for row in rows_of(table)]


def test_every_value_of_every_schema(varied_lake, tmp_path_factory, monkeypatch):
    # chdb reads files only below the working directory.
    monkeypatch.chdir(tmp_path_factory.getbasetemp())
    for name in samples.TABLE_NAMES:
        found = chdb.query(f"select * from deltaLakeLocal('{varied_lake / name}')", "ArrowTable")
        assert_same_rows(rows_of(found), as_in_clickhouse(read_with_delta_rs(varied_lake / name)))
