"""A project that real CMake configured needs no settings, in `check` or in the server."""

import json
import subprocess
import sys

import pytest

from benchmarks.stdio_client import StdioClient
from cuda_lsp.compiler.discover import find_program
from tests.project.kernels import DECLARATION, HEAVY, LAUNCH, RING
from tests.project.trees import write

LISTS = f"""cmake_minimum_required(VERSION 3.18)
project(rings LANGUAGES CXX CUDA)
set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
add_library(kernels STATIC lib/ring.cu)
target_include_directories(kernels PUBLIC "public headers")
target_compile_definitions(kernels PRIVATE HALF={HEAVY // 2})
add_executable(app app/main.cu)
target_link_libraries(app kernels)
"""
FILES = {
    "CMakeLists.txt": LISTS,
    "public headers/ring.cuh": "#define CELLS (2 * HALF)\n" + DECLARATION,
    "lib/ring.cu": "#include <ring.cuh>\n" + RING,
    "app/main.cu": "#include <ring.cuh>\n" + LAUNCH,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("cmake") / "my pröject"
    write(root, FILES)
    options = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", f"-DCMAKE_CUDA_COMPILER={find_program('nvcc')}"]
    subprocess.run([sys.executable, "-m", "cmake", "-S", root, "-B", root / "build", *options], check=True)
    return root


def assert_right(functions, diagnostics):
    (kernel,), (fault,) = functions, diagnostics
    assert list(kernel["targets"]) == ["sm_80", "sm_90"]
    assert all(HEAVY < figures["registers"] <= 128 for figures in kernel["targets"].values())
    assert fault["code"] == "launch-registers"
    assert "sm_80" in fault["message"] and "sm_90" in fault["message"]


@pytest.mark.parametrize("paths", [["."], ["app/main.cu", "lib/ring.cu"]])
def test_check(project, run, monkeypatch, paths):
    monkeypatch.chdir(project)
    result = run("check", *paths, "--compiler=off", "--format=json")
    main, library = json.loads(result.stdout)["files"]
    assert_right(library["functions"], main["diagnostics"])
    assert (result.exit_code, result.stderr) == (1, "")


def test_the_server(project):
    main, library = project / "app/main.cu", project / "lib/ring.cu"
    with StdioClient().initialize(arch=[]) as client:
        client.edit(main, main.read_text())
        client.receive(lambda _: client.diagnostics[main.as_uri()])
        client.edit(library, library.read_text())
        assert_right(client.functions[library.as_uri()], client.diagnostics[main.as_uri()])
