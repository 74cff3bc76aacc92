"""The ways people name a target: `sm_86`, `8.6`, `compute_86`, `sm_90a`, `RTX 4090`."""

import re
from functools import cache

from cuda_lsp.hardware.limits import CAPABILITIES, Architecture, limits

_NUMBER = re.compile(r"(?:(?:sm|compute|lto|cc)[_ ]?)?(\d{1,2})\.?(\d)([af]?)(?:-real|-virtual|\+ptx)?")
_FIRST_WITH_SUFFIX = {"": 0, "a": 90, "f": 100}

# Patterns for a product's name in lower case, with single spaces between its words. The first match wins.
_PRODUCTS = (
    (121, r"gb10|dgx spark"),
    (120, r"rtx ?50[5-9]0\w*|rtx pro \d+\w*"),
    (110, r"thor|t[45]000 jetson|jetson t[45]000"),
    (103, r"g?b300"),
    (100, r"g?b[12]00"),
    (90, r"g?h200|h[18]00|h20"),
    (89, r"rtx ?40[5-9]0\w*|rtx \d+ (?:sff )?ada|l40s?|l4|l20"),
    (87, r"orin"),
    (86, r"rtx ?30[5-9]0\w*|rtx ?2050|rtx ?a\d{3,4}|a10g?|a16|a40|a2"),
    (80, r"a[18]00|a30"),
    (75, r"rtx ?20[6-8]0\w*|gtx ?16[356]0\w*|titan rtx|quadro rtx \d+|t4g?|t(?:4|6|10|12|20)00"),
    (72, r"xavier"),
    (70, r"g?v100s?|titan v"),
    (62, r"tx2"),
    (61, r"gtx ?10[5-8]0\w*|gt ?1030|titan xp|titan x pascal|p40?|p[1-6]000"),
    (60, r"g?p100"),
    (53, r"tx1|jetson nano"),
    (52, r"gtx ?9[5-8]0(?:ti)?|titan x|m[46]0"),
    (50, r"gtx ?750(?:ti)?|gtx ?9[56]0m"),
    (37, r"k80"),
    (35, r"k[24]0[cmx]?|gtx ?780(?:ti)?|gtx titan"),
    (32, r"tk1"),
    (30, r"k10|gtx ?6[5-9]0(?:ti)?|gtx ?7[67]0"),
    (21, r"gtx ?(?:460|5[56]0)(?:ti)?"),
    (20, r"gtx ?(?:4[78]0|5[7-9]0)|[cm]20(?:50|7[05]|90)"),
    (13, r"gtx ?2(?:60|75|8[05]|95)|[cm]1060"),
    (12, r"gt ?2[24]0"),
    (11, r"(?:8[68]|9[68])00 ?gt|9800 ?gtx|gts ?250"),
    (10, r"8800 ?(?:gtx|ultra)|c870"),
)


def parse_arch(text: str) -> str:
    """The canonical name of a target, such as `sm_90a`."""
    return architecture(text).name


@cache
def architecture(name: str) -> Architecture:
    """The limits of a target, under any of its names."""
    spelling = name.strip().lower()
    if number := _NUMBER.fullmatch(spelling):
        capability, suffix = int(number[1] + number[2]), number[3]
        if capability in CAPABILITIES and capability >= _FIRST_WITH_SUFFIX[suffix]:
            return limits(capability, suffix)
    words = " ".join(re.findall(r"[a-z0-9]+", spelling))
    for capability, pattern in _PRODUCTS:
        if re.search(rf"\b(?:{pattern})\b", words):
            return limits(capability)
    valid = ", ".join(f"sm_{capability}" for capability in CAPABILITIES)
    raise ValueError(
        f"unknown architecture {name!r}. Give a GPU's name, such as 'RTX 4090', or one of {valid} "
        "(with the suffix 'a' from sm_90, or 'f' from sm_100)"
    )
