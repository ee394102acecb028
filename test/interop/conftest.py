import pytest


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"
