"""Trino runs our statements, and reads Delta tables."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import pytest

import samples
from trino_engine import Trino
from values import Row, assert_same_rows, read_with_delta_rs, rows_of


@pytest.fixture(scope="session")
def trino(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Trino]:
    server = Trino(tmp_path_factory.mktemp("trino"))
    try:
        server.wait_until_started()
        yield server
    finally:
        server.stop()


def as_in_trino(rows: list[Row]) -> list[Row]:
    """Trino has names in lower case, and rounds times to the millisecond."""
    def rounded(value: object) -> object:
        if not isinstance(value, datetime):
            return value
        return value.replace(microsecond=0) + timedelta(milliseconds=(value.microsecond + 500) // 1000)

    return [{name.lower(): rounded(value) for name, value in row.items()} for row in rows]


def test_every_value_of_every_schema(trino, varied_lake):
    trino.register(varied_lake, "delta")
    for name in samples.TABLE_NAMES:
        assert_same_rows(trino.read(name), as_in_trino(rows_of(read_with_delta_rs(varied_lake / name))))
