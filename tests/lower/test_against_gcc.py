"""Each CASE in programs/ has no inputs, so lowering must fold it to the very number that g++ computes."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests.lower.support import kernels, lower

PROGRAMS = {path.stem: path.read_text() for path in sorted(Path(__file__).with_name("programs").glob("*.cpp"))}
CASES = [(program, case) for program, text in PROGRAMS.items() for case in re.findall(r"^CASE\((\w+)\)", text, re.M)]
HEADERS = "algorithm array cmath cstddef cstdint cstdio cstring initializer_list limits tuple type_traits utility"
CASE = "#define CASE(name) long long case_##name()\n"


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    source = "".join(f"#include <{header}>\n" for header in HEADERS.split()) + CASE
    source += "".join(f"namespace {program} {{\n{text}}}\n" for program, text in PROGRAMS.items())
    prints = "".join(f'printf("%lld\\n", {program}::case_{case}());' for program, case in CASES)
    executable = tmp_path_factory.mktemp("gcc") / "cases"
    command = ["g++", "-std=c++20", "-w", "-fno-strict-aliasing", "-xc++", "-", "-o", executable]
    subprocess.run(command, input=f"{source}int main() {{ {prints} }}", text=True, check=True)
    return dict(zip(CASES, map(int, subprocess.check_output(executable).split()), strict=True))


@cache
def kernels_of(program):
    cases = (case for owner, case in CASES if owner == program)
    callers = "".join(f"__global__ void {case}_(long long *out) {{ *out = case_{case}(); }}\n" for case in cases)
    return kernels(CASE + PROGRAMS[program] + callers)


@pytest.mark.parametrize(("program", "case"), CASES)
def test_folds_to_what_gcc_computes(program, case, computed):
    lowered = lower(kernels_of(program)[f"{case}_"])
    assert (lowered.stored, lowered.facts.unknowns) == ([computed[program, case]], ())
