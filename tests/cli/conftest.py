import json

import pytest
from click.testing import CliRunner

from cuda_lsp.cli import main


@pytest.fixture
def run(tmp_path, tmp_path_factory, monkeypatch):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture
def check(run):
    return lambda *words: run("check", "--arch=sm_86", "--compiler=off", *words)


@pytest.fixture
def records(check):
    return lambda *words: json.loads(check("--format=json", *words).stdout)["files"]
