"""The limits were checked on an H200."""

from dataclasses import replace

import pytest

from cuda_lsp.rules import diagnose
from tests.rules.harness import MAIN, Checked, check, levels
from tests.rules.kernels import STAGED, TRIVIAL, each, ring, run

OPT_IN = "cudaFuncSetAttribute({}, cudaFuncAttributeMaxDynamicSharedMemorySize, {});"
GRANTED = f"({OPT_IN.format('k', 150000)[:-1]} == cudaSuccess)"
QUIET = ["low-occupancy", "occupancy-cliff"]


TILED = STAGED.replace(
    "    extern", "    __shared__ float tile[8192];\n    tile[threadIdx.x] = 1;\n    extern"
).replace("= stage[", "= tile[5] + stage[")
TEMPLATED = "template <class T> " + STAGED.replace("float *v", "T *v")
FAULT = "  // <- launch-shared-memory error"


@each(
    one_byte_over=STAGED + run("k<<<1, 256, 49153>>>(v);" + FAULT),
    sizeof=STAGED + run("size_t bytes = 128 * 128 * sizeof(float);", "k<<<n, 256, bytes, 0>>>(v);" + FAULT),
    with_static=TILED + run("k<<<1, 256, 16385>>>(v);" + FAULT),
    opt_in_too_small=STAGED + run(OPT_IN.format("k", 65536), "k<<<1, 256, 80000>>>(v);" + FAULT),
    small_opt_in_lowers_the_limit=STAGED + run(OPT_IN.format("k", 1024), "k<<<1, 256, 2048>>>(v);" + FAULT),
    opt_in_refused=STAGED + run(OPT_IN.format("k", 300000), "k<<<1, 256, 80000>>>(v);" + FAULT),
    opt_in_too_late=STAGED + run("k<<<1, 256, 80000>>>(v);" + FAULT, OPT_IN.format("k", 80000)),
    other_kernel=STAGED
    + TRIVIAL.replace(" k(", " j(")
    + run(OPT_IN.format("j", 80000), "k<<<1, 256, 80000>>>(v);" + FAULT),
    other_instance=TEMPLATED + run(OPT_IN.format("k<int>", 80000), "k<float><<<1, 256, 80000>>>(v);" + FAULT),
    other_attribute=STAGED
    + run(
        "cudaFuncSetAttribute(k, cudaFuncAttributePreferredSharedMemoryCarveout, 100);",
        "k<<<1, 256, 80000>>>(v);" + FAULT,
    ),
    pointer_in_a_template=TEMPLATED
    + f"template <class T> void go(T *v) {{ auto f = &k<T>; f<<<1, 256, 80000>>>(v); }}{FAULT}\n"
    + run("go(v);", "go((int *)v);"),
    deduced=TEMPLATED + run("k<<<1, 256, 80000>>>(v);" + FAULT),
    overloaded=STAGED + STAGED.replace("float *v", "int *v") + run("k<<<1, 256, 80000>>>(v);" + FAULT),
    braceless=STAGED + run("for (int i = 0; i < n; ++i)", "    k<<<1, 256, 80000>>>(v);" + FAULT),
    before_else=STAGED + run("if (n) k<<<1, 256, 80000>>>(v);" + FAULT, "else n = 1;"),
    in_macro=STAGED + "#define GO(bytes) k<<<1, 256, 2 * bytes>>>(v)\n" + run("if (n) GO(40000);" + FAULT),
    opt_in_lowered=STAGED
    + run(OPT_IN.format("k", 90000), OPT_IN.format("k", 60000), "k<<<1, 256, 80000>>>(v);" + FAULT),
    only_asks_for_the_limit=STAGED
    + run("cudaDeviceProp p;", "if (p.sharedMemPerBlockOptin < 80000) return;", "k<<<1, 256, 80000>>>(v);" + FAULT),
    launch_kernel=STAGED + run("void *a[] = {&v};", "cudaLaunchKernel((void *)k, 1, 256, a, 80000, 0);" + FAULT),
    launch_ex=STAGED
    + run(
        "cudaLaunchConfig_t c = {};",
        "c.gridDim = 1; c.blockDim = 256; c.dynamicSmemBytes = 80000;",
        "cudaLaunchKernelEx(&c, k, v);" + FAULT,
    ),
    wrapper=STAGED
    + f"void go(float *v, size_t s) {{ k<<<1, 256, s>>>(v); }}{FAULT}\n"
    + run("go(v, 60000);", "go(v, 80000);"),
)
def test_missing_opt_in(source):
    assert check(source, ignore=QUIET).fixes("launch-shared-memory")


@each(
    at_the_limit=STAGED + run("k<<<1, 256, 49152>>>(v);"),
    at_the_limit_with_static=TILED + run("k<<<1, 256, 16384>>>(v);"),
    unknown_size=STAGED + run("k<<<1, 256, n * 4096>>>(v);"),
    most_of_the_target=STAGED + run(OPT_IN.format("k", 232448), "k<<<1, 256, 232448>>>(v);"),
    refused_but_not_needed=STAGED + run(OPT_IN.format("k", 300000), "k<<<1, 256, 2048>>>(v);"),
    unknown_opt_in=STAGED + run(OPT_IN.format("k", "n"), "k<<<1, 256, 80000>>>(v);"),
    cast=STAGED + run(OPT_IN.format("(const void *)&k", 80000), "k<<<1, 256, 80000>>>(v);"),
    conditional=STAGED
    + run("static bool done;", f"if (!done) {OPT_IN.format('k', 80000)}", "k<<<1, 256, 80000>>>(v);"),
    raised_in_between=STAGED
    + run(OPT_IN.format("k", 60000), "k<<<1, 256, 60000>>>(v);", OPT_IN.format("k", 80000), "k<<<1, 256, 80000>>>(v);"),
    in_another_function=STAGED + run("k<<<1, 256, 80000>>>(v);") + f"void init() {{ {OPT_IN.format('k', 80000)} }}",
    in_a_helper=STAGED
    + f"template <class K> void allow(K f, int s) {{ {OPT_IN.format('f', 's')} }}\n"
    + run("allow(k, 80000);", "k<<<1, 256, 80000>>>(v);"),
    in_an_unseen_helper='#include "missing.h"\n' + STAGED + run("allow(k, 80000);", "k<<<1, 256, 80000>>>(v);"),
    in_an_unseen_method=STAGED + run("Device device;", "device.allow(k, 80000);", "k<<<1, 256, 80000>>>(v);"),
    in_an_unseen_constructor=STAGED + run("Launcher launcher(k);", "k<<<1, 256, 80000>>>(v);"),
    in_an_unseen_global=STAGED + "static Allow once(k, 80000);\n" + run("k<<<1, 256, 80000>>>(v);"),
    in_an_unseen_local_static=STAGED + run("static Allow once(k, 80000);", "k<<<1, 256, 80000>>>(v);"),
    in_a_local_static=STAGED + run(f"static auto done = {OPT_IN.format('k', 80000)}", "k<<<1, 256, 80000>>>(v);"),
    in_a_local_static_lambda=STAGED
    + run(f"static bool done = [] {{ {OPT_IN.format('k', 80000)} return true; }}();", "k<<<1, 256, 80000>>>(v);"),
    through_the_driver=STAGED
    + run("CUfunction f;", "cudaGetFuncBySymbol(&f, (void *)k);", "allow(f);", "k<<<1, 256, 80000>>>(v);"),
    of_any_kernel=STAGED + f"void allow(void *f) {{ {OPT_IN.format('f', 80000)} }}\n" + run("k<<<1, 256, 80000>>>(v);"),
    in_a_static_initialiser=STAGED
    + f"static auto done = {OPT_IN.format('k', 80000)}\n"
    + run("k<<<1, 256, 80000>>>(v);"),
    in_a_callback=STAGED
    + run(f"std::call_once(flag, [] {{ {OPT_IN.format('k', 80000)} }});", "k<<<1, 256, 80000>>>(v);"),
    second_try=STAGED
    + run(f"if ({OPT_IN.format('k', 300000)[:-1]}) {OPT_IN.format('k', 80000)}", "k<<<1, 256, 80000>>>(v);"),
    asks_for_the_default=STAGED
    + run("cudaDeviceProp p;", "if (p.sharedMemPerBlock >= 80000) k<<<1, 256, 80000>>>(v);"),
    in_an_uninstantiated_class=STAGED
    + f"template <class T> struct S {{ S() {{ {OPT_IN.format('k', 80000)} }} "
    + "void go(T *v) { k<<<1, 256, 80000>>>(v); } };",
    lowered_for_either=TEMPLATED
    + run(
        OPT_IN.format("k<float>", 80000),
        OPT_IN.format("n ? (void *)k<float> : (void *)k<int>", 100),
        "if (!n) k<float><<<1, 256, 80000>>>(v);",
    ),
    asks_the_capability=STAGED
    + run("cudaDeviceProp p;", "cudaGetDeviceProperties(&p, 0);", "if (p.major >= 99) k<<<1, 256, 300000>>>(v);"),
    through_a_variable=TEMPLATED + run("auto f = &k<float>;", OPT_IN.format("f", 80000), "f<<<1, 256, 80000>>>(v);"),
)
def test_enough_shared_memory(source):
    assert not check(source, ignore=QUIET).all("launch-shared-memory")


def test_the_opt_in_is_indented_like_the_launch():
    source = STAGED + "void run(float *v) {\r\n\tconst int s = 80000;\r\n\tk<<<1, 256, s>>>(v);\r\n}\r\n"
    fixed = Checked({MAIN: source.replace("\r", "").replace("\n", "\r\n")}).fixed("launch-shared-memory")
    assert f";\r\n\t{OPT_IN.format('k', 's')}\r\n\tk<<<" in fixed


API_LAUNCH = "cudaLaunchKernel((void *)k, 1, 256, nullptr, s, 0)"


@pytest.mark.parametrize(
    ("before", "line", "fixed"),
    [
        ("#define GO do { k<<<1, 256, 80000>>>(v); } while (0)", "if (n) GO; else n = 1;", "{ OPT GO; } else"),
        ("", f"int s = 80000, e = {API_LAUNCH};", "80000);\n    int s"),
        (
            f"template <class K> void allow(K f, int s) {{ {OPT_IN.format('f', 's')} }}",
            "allow(k, 9); k<<<1, 256, 80000>>>(v);",
            "9); OPT k<<<",
        ),
        ("void go(float *v, int s) { k<<<1, 256, s>>>(v); }", "go(v, 1024); go(v, 80000);", "{ OPT k<<<"),
    ],
    ids=["braceless macro", "declares its size", "shared helper", "sometimes small"],
)
def test_the_opt_in_harms_nothing_around_it(before, line, fixed):
    text = Checked(f"{STAGED}{before}\n{run(line)}").fixed("launch-shared-memory")
    assert fixed.replace("OPT", OPT_IN.format("k", 80000)) in text


@each(in_if=f"if (auto e = {API_LAUNCH}; e) return;", in_for=f"for (int i = 0; {API_LAUNCH}; ++i) n = i;")
def test_no_opt_in_where_no_statement_can_go(source):
    assert Checked(STAGED + run("const int s = 80000;", source)).fixes("launch-shared-memory") == []


def test_no_opt_in_helps_on_a_small_target():
    checked = check(STAGED + run("k<<<1, 256, 144 * 1024>>>(v);" + FAULT), "sm_80 sm_86 sm_89", ignore=QUIET)
    assert checked.one("launch-shared-memory").message == (
        "Too much shared memory on sm_86 and sm_89: `k` asks for 144 KB, and the most that a block can have is 99 KB. "
        "The launch fails with cudaErrorInvalidValue. Also on sm_80 (144 KB against 48 KB)."
    )
    assert checked.fixes("launch-shared-memory") == []


@each(
    may_be_kept_off_the_target=STAGED + run(OPT_IN.format("k", 150000), "if (n >= 90) k<<<1, 256, 150000>>>(v);"),
    returns_if_refused=STAGED + run(f"if ({GRANTED} == false) return;", "k<<<1, 256, 150000>>>(v);"),
    defined_elsewhere="__global__ void k(float *);\n" + run("k<<<1, 256, 80000>>>(v);"),
)
def test_doubt_about_shared_memory_is_a_warning(source):
    assert levels(Checked(source, "sm_86").report, "launch-shared-memory") == ["warning"]


@each(
    if_granted=run(f"if {GRANTED} k<<<1, 256, 150000>>>(v);"),
    has_a_fallback=run(f"if (!{GRANTED}) k<<<4, 256, 40000>>>(v);", "else k<<<1, 256, 150000>>>(v);"),
    remembered=run(f"const bool fits = {GRANTED};", "if (n > 0 && fits) k<<<1, 256, 150000>>>(v);"),
    last_error=run(OPT_IN.format("k", 150000), "if (cudaGetLastError() == cudaSuccess) k<<<1, 256, 150000>>>(v);"),
    in_the_caller="void wide(float *v) { k<<<1, 256, 150000>>>(v); }\n" + run(f"if {GRANTED} wide(v);"),
)
def test_a_launch_made_only_if_the_opt_in_is_granted_cannot_fail(source):
    assert not Checked(STAGED + source, "sm_86").all("launch-shared-memory")


def test_exiting_when_the_opt_in_is_refused_is_still_a_failure():
    check(STAGED + run(f"if (!{GRANTED}) exit(1);", "k<<<1, 256, 150000>>>(v);" + FAULT), "sm_86", ignore=QUIET)


def test_a_foreign_kernel_is_judged_on_its_own_targets():
    checked = Checked(ring() + run("k<<<1, 1024, 80000>>>(v);"), "sm_80")
    report = replace(checked.bare, targets=("sm_90",), functions=(), foreign=checked.bare.functions)
    found = {d.code: (d.severity, " on sm_80: " in d.message) for d in diagnose(report, checked.settings).diagnostics}
    assert found == {"launch-registers": ("error", True), "launch-shared-memory": ("warning", True)}


def test_a_launch_in_a_dispatching_macro_is_fixed_where_it_is_written():
    macros = "#define EITHER(c, ...) if (c) { __VA_ARGS__; } else { __VA_ARGS__; }\n#define T 256\n"
    checked = Checked(macros + STAGED + run("EITHER(n, k<<<T, 4096>>>(v));", "EITHER(n, { k<<<1, T, T * T>>>(v); });"))
    assert "EITHER(n, k<<<4096, T>>>(v));" in checked.fixed("launch-block-size")
    assert f"{{ {OPT_IN.format('k', 'T * T')} k<<<1, T" in checked.fixed("launch-shared-memory")
