import pytest

from cuda_lsp.lower import device

pytest.register_assert_rewrite("tests.analysis.support")


@pytest.fixture
def lowered(monkeypatch):
    """The functions lowered since the list was last cleared."""
    names, lower = [], device.lower

    def counted(instance, options):
        names.append(instance.spelling)
        return lower(instance, options)

    monkeypatch.setattr(device, "lower", counted)
    return names
