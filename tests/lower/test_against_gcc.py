"""Each CASE in programs/ has no inputs, so lowering must fold it to the very number that g++ computes."""

import random
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests.lower.support import kernels, lower

TYPES = ["bool", "char", "uint8_t", "short", "uint16_t", "int", "unsigned", "long", "uint64_t", "__uint128_t"]


def random_expression(rng, depth):
    """Over the variables v0 to v3. Signed overflow wraps, as g++ is told."""
    if not depth:
        return rng.choice([f"v{rng.randrange(4)}", f"{rng.randrange(300)}{rng.choice(['', 'u', 'l'])}"])
    a, b = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    return rng.choice(
        [
            *(f"({a} {symbol} {b})" for symbol in ("+", "-", "*", "&", "|", "^", "<", ">=", "==", "&&")),
            *(f"({a} {symbol} (({b} & 15) + 1))" for symbol in ("/", "%", "<<", ">>")),
            *(f"({symbol}{a})" for symbol in ("-", "~", "!", f"({rng.choice(TYPES)})")),
        ]
    )


def random_case(seed):
    rng = random.Random(seed)
    variables = (f"{rng.choice(TYPES)} v{number} = {rng.getrandbits(64)}u;" for number in range(4))
    steps = (f"v{rng.randrange(4)} {rng.choice(['', *'+-*^'])}= {random_expression(rng, 3)};" for _ in range(5))
    return f"CASE(seed{seed}) {{ {' '.join((*variables, *steps))} return v0 + 3ul * v1 + 5ul * v2 + 7ul * v3; }}\n"


PROGRAMS = {path.stem: path.read_text() for path in sorted(Path(__file__).with_name("programs").glob("*.cpp"))}
PROGRAMS["generated"] = "".join(map(random_case, range(40)))
CASES = [(program, case) for program, text in PROGRAMS.items() for case in re.findall(r"^CASE\((\w+)\)", text, re.M)]
HEADERS = "algorithm array cmath cstddef cstdint cstdio cstring initializer_list limits new tuple type_traits utility"
CASE = "#define CASE(name) long long case_##name()\n"


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    source = "".join(f"#include <{header}>\n" for header in HEADERS.split()) + CASE
    source += "".join(f"namespace {program} {{\n{text}}}\n" for program, text in PROGRAMS.items())
    prints = "".join(f'printf("%lld\\n", {program}::case_{case}());' for program, case in CASES)
    executable = tmp_path_factory.mktemp("gcc") / "cases"
    command = ["g++", "-std=c++20", "-w", "-fwrapv", "-fno-strict-aliasing", "-xc++", "-", "-o", executable]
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
