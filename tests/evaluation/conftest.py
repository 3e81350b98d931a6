import pytest
from evaluation_kit import numbered_set, oracles  # noqa: F401


@pytest.fixture
def labels(tmp_path):
    return numbered_set(tmp_path)
