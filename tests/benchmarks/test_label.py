import pytest

from benchmarks.label import choose_kernels, headers_read, parse_log, split_signature

LOG = """\
ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function '_Z5tiledPf' for 'sm_86'
ptxas info    : Function properties for _Z5tiledPf
    96 bytes stack frame, 92 bytes spill stores, 88 bytes spill loads
ptxas info    : Used 64 registers, used 1 barriers, 96 bytes cumulative stack size, 4096 bytes smem, 360 bytes cmem[0]
ptxas info    : Function properties for _Z6helperf
    8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
ptxas info    : Compiling entry function 'copy' for 'sm_86'
ptxas info    : Function properties for copy
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 8 registers, used 0 barriers, 368 bytes cmem[0]
"""


def test_each_kernel_gets_its_own_figures_and_not_a_callees():
    assert parse_log(LOG) == {
        "_Z5tiledPf": {"registers": 64, "stack_bytes": 96, "spill_store_bytes": 92, "shared_bytes": 4096},
        "copy": {"registers": 8, "stack_bytes": 0, "spill_store_bytes": 0, "shared_bytes": 0},
    }


@pytest.mark.parametrize(
    ("signature", "name", "instance"),
    [
        ("copy", "copy", "copy"),
        ("copy(float (*) [4], int)", "copy", "copy"),
        ("(anonymous namespace)::copy()", "copy", "(anonymous namespace)::copy"),
        ("void blas::gemm<a::b, (Op)1>(a::b*)", "gemm", "blas::gemm<a::b, (Op)1>"),
        ("void map<&(square(float))>(float*)", "map", "map<&(square(float))>"),
    ],
)
def test_a_signature_loses_its_return_type_and_parameters(signature, name, instance):
    assert split_signature(signature) == (name, instance)


def test_three_instances_of_a_template_are_chosen_and_none_of_a_librarys():
    instances = [f"k<{n}>" for n in range(9)] + ["plain", "cub::EmptyKernel<void>"]
    assert [kernel["instance"] for kernel in choose_kernels(instances)] == ["k<0>", "k<3>", "k<6>", "plain"]


def test_a_dependency_rule_may_name_files_with_spaces_and_quotes(tmp_path):
    rule = tmp_path / "rule"
    rule.write_text("out.cubin : ./a.cu \\\n    my\\ headers/b.h \\\n    ann's/c.h\n")
    assert headers_read(rule) == {"./a.cu", "my headers/b.h", "ann's/c.h"}
