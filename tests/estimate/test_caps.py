"""Each cap is what ptxas 13.0 applied."""

import pytest

from cuda_lsp.estimate.caps import Limits, plateaus, register_cap
from cuda_lsp.hardware import architecture


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        (Limits(), (255, "hardware")),
        (Limits(1024), (64, "__launch_bounds__")),
        (Limits(384), (168, "__launch_bounds__")),
        (Limits(256, 3), (80, "__launch_bounds__")),
        (Limits(1024, 2), (64, "__launch_bounds__")),  # too many threads for sm_86: only the 2 is dropped
        (Limits(2048), (255, "hardware")),
        (Limits(flag=8), (24, "-maxrregcount")),
        (Limits(256, flag=32), (255, "hardware")),
        (Limits(max_registers=100, flag=32), (100, "__maxnreg__")),
    ],
)
def test_caps_and_their_precedence(limits, expected):
    assert register_cap(architecture("sm_86"), limits) == expected


@pytest.mark.parametrize(
    ("arch", "limits", "expected"),
    [
        ("sm_86", Limits(), (40, 48, 56, 64, 72, 80, 96, 128, 168, 255)),
        ("sm_90", Limits(), (32, 40, 48, 56, 64, 72, 80, 96, 128, 168, 255)),
        ("sm_75", Limits(), (64, 72, 80, 96, 128, 168, 255)),
        ("sm_86", Limits(256), (40, 48, 64, 80, 128, 255)),
        ("sm_86", Limits(128, shared_bytes=48000), (255,)),
    ],
)
def test_plateaus_follow_the_block_and_its_shared_memory(arch, limits, expected):
    assert plateaus(architecture(arch), limits) == expected
