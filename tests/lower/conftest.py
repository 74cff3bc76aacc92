import pytest

from cuda_lsp.analysis import guard

pytest.register_assert_rewrite("tests.lower.support")


@pytest.fixture(autouse=True)
def no_guard_is_needed(monkeypatch):
    monkeypatch.setattr(guard, "RERAISE", True)
