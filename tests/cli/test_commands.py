import re
from pathlib import Path

import click
import pytest

from cuda_lsp.cli import main
from cuda_lsp.rules import RULES
from tests.project.kernels import ring
from tests.project.trees import entry, write


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("sm_10 66 128 0", "66 registers x 128 threads = 8,448, and a block gets at most 8,192"),
        ("sm_90 162 400 0", "= 64,800, rounded up to 86,016"),
        ("8.6 72 256 0", "sm_86: 50% occupancy with 256 threads a block: 3 blocks per SM, 24 of 48 warps"),
        ("sm_86 72 256 0", "64 registers (8 fewer)"),
        ("sm_86 32 2048 0", "at most 1024 threads"),
        ("sm_30 64 32 0", "at most 63 registers"),
        ("sm_86 32 256 60000", "needs cudaFuncSetAttribute"),
        ("sm_75 32 256 70000", "at most 64 KB of shared memory"),
    ],
)
def test_occupancy(run, words, expected):
    arch, registers, threads, shared = words.split()
    result = run(
        "occupancy", "--arch", arch, "--registers", registers, "--block-size", threads, "--shared-bytes", shared
    )
    assert result.exit_code == 0
    assert expected in result.stdout


def test_explain(run):
    assert [line.split()[0] for line in run("explain").stdout.splitlines()] == [*RULES, "budget", "regression"]
    assert RULES["register-spill"].summary in run("explain", "register-spill").stdout
    assert "--baseline" in run("explain", "regression").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("explain spill", "register-spill"),
        ("occupancy --arch sm_1 --registers 8", "sm_10, sm_11"),
        ("settings missing.cu", "no such file"),
        ("sweep a.cu other", "it has ring"),
        ("sweep a.cu --compiler off", "needs nvcc"),
    ],
)
def test_a_wrong_call_gets_one_message(tmp_path, run, words, cause):
    write(tmp_path, {"a.cu": ring(4)})
    result = run(*words.split())
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr


def test_settings(tmp_path, run):
    write(tmp_path, {"a.cu": "", ".cuda-lsp.toml": "define = 'A'"})
    write(tmp_path, {"build/compile_commands.json": [entry(tmp_path, "a.cu", "-arch=sm_80 -Iinc")]})
    assert run("settings", "a.cu", "--nvcc-flags=-G").stdout.splitlines() == [
        "Setting     Value  From",
        "arch        sm_80  build/compile_commands.json",
        "compiler    auto   the default",
        "define      A      .cuda-lsp.toml",
        "include     inc    build/compile_commands.json",
        "nvcc_flags  -G     the command line",
    ]


def test_sweep(tmp_path, run):
    write(tmp_path, {"a.cu": ring(40)})
    text = run("sweep", "a.cu", "--arch=sm_86", "--cap=32", "--block-size=256", "--compiler=nvrtc").stdout
    assert "ring on sm_86, 256 threads a block, by nvrtc" in text
    assert re.search(r"as written +4\d +- +- +- +5 +83%", text)
    assert re.search(r"32 +32 +\d+ B +\d+ B +\d+ B +6 +100%", text)


def test_version(run):
    assert re.fullmatch(r"cuda-lsp \d+\.\d+\S*\n", run("--version").stdout)


def test_the_manual_names_every_command_and_option():
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "command-line.md").read_text() + (docs / "configuration.md").read_text()
    options = [option for command in main.commands.values() for option in command.params]
    words = [f"cuda-lsp {name}" for name in main.commands]
    words += [option.opts[-1] for option in options if isinstance(option, click.Option)]
    assert [word for word in words if word not in manual] == []
