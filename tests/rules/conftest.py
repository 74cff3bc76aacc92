import pytest

from cuda_lsp.analysis import guard

pytest.register_assert_rewrite("tests.rules.harness")


@pytest.fixture(autouse=True)
def no_guard_is_needed(caplog, monkeypatch):
    """A crash in a rule or a function is logged and survived in use. Here it fails the test."""
    monkeypatch.setattr(guard, "RERAISE", True)
    yield
    assert not [record.getMessage() for record in caplog.get_records("call") if record.exc_info]
