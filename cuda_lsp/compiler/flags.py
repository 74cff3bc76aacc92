"""Turns settings into options that are safe to hand to a compiler.

nvcc builds shell commands out of its arguments, and the settings may come from a repository that the user has only
opened. So no text of theirs reaches a command line unless all of it matches a pattern here.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from cuda_lsp.compiler.results import Unavailable
from cuda_lsp.settings import Settings

_BOOLEAN = "true|false"
_NUMBER = "[0-9]{1,4}"
# The long name, the short name, and the pattern of the value or None for a switch.
_Table = Sequence[tuple[str, str, str | None]]
_NVCC_FLAGS: _Table = (
    ("--ftz", "-ftz", _BOOLEAN),
    ("--prec-div", "-prec-div", _BOOLEAN),
    ("--prec-sqrt", "-prec-sqrt", _BOOLEAN),
    ("--fmad", "-fmad", _BOOLEAN),
    ("--dopt", "-dopt", "on"),
    ("--Ofast-compile", "-Ofc", "0|min|mid|max"),
    ("--restrict", "-restrict", None),
    ("--extra-device-vectorization", "-extra-device-vectorization", None),
    ("--expt-relaxed-constexpr", "-expt-relaxed-constexpr", None),
    ("--extended-lambda", "-extended-lambda", None),
    ("--expt-extended-lambda", "-expt-extended-lambda", None),
    ("--ptxas-options", "-Xptxas", "(?s).*"),  # checked against the next table
)
_PTXAS_FLAGS: _Table = (
    ("--opt-level", "-O", "[0-3]"),
    ("--maxrregcount", "-maxrregcount", _NUMBER),
    ("--register-usage-level", "-regUsageLevel", _NUMBER),
    ("--def-load-cache", "-dlcm", "ca|cg|cs|lu|cv"),
    ("--verbose", "-v", None),
)
# They lift limits on host code, which NVRTC never sees.
_HOST_ONLY = {"--expt-relaxed-constexpr", "--extended-lambda", "--expt-extended-lambda"}

_TARGET = re.compile(r"sm_[0-9]{2,3}[af]?")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_MACRO = re.compile(rf"({_NAME.pattern})(\([\w\s,.]*\))?(?:=([^\r\n\0]*)(?<!\\))?")
_PLAIN_VALUE = re.compile(r"[A-Za-z0-9_.+-]+")
_PLAIN_PATH = re.compile(r"[\w@+=:./~ ()-]+")


@dataclass(frozen=True, slots=True)
class Flags:
    code: tuple[str, ...]  # what changes the generated code
    macros: tuple[str, ...]  # -D and -U with plain values, which nvcc's own headers must see too
    directives: str  # the other macros, as lines of source
    include: tuple[str, ...]
    refused: tuple[str, ...]  # flags and macros that were left out
    hidden_folders: bool  # an include folder's name is not plain, so its headers must be handed over as copies

    def for_nvcc(self, target: str) -> list[str]:
        return [*self._common(target), *self.macros, *(f"-I{folder}" for folder in self.include)]

    def for_nvrtc(self, target: str) -> list[str]:
        return [flag for flag in self._common(target) if flag not in _HOST_ONLY]

    def _common(self, target: str) -> list[str]:
        if not _TARGET.fullmatch(target):
            raise Unavailable(f"{target!r} is not a target.")
        lines = [] if "--device-debug" in self.code else ["--generate-line-info"]
        return [f"--gpu-architecture={target}", "--ptxas-options=--verbose", *lines, *self.code]


def check_flags(settings: Settings) -> Flags:
    refused: list[str] = []
    code = [f"--std=c++{int(settings.std):02}"]
    if settings.max_registers is not None:
        code.append(f"--maxrregcount={int(settings.max_registers)}")
    switches = {
        "--device-debug": settings.debug,
        "--use_fast_math": settings.fast_math,
        "--relocatable-device-code=true": settings.relocatable,
    }
    code += [flag for flag, on in switches.items() if on]
    code += _further_flags(settings.compiler_flags, refused)
    macros, directives = _macros(settings, refused)
    folders = [PurePath(folder).as_posix() for folder in settings.include]
    plain = tuple(folder for folder in folders if os.path.isabs(folder) and _PLAIN_PATH.fullmatch(folder))
    return Flags(tuple(code), macros, directives, plain, tuple(refused), len(plain) < len(folders))


def _further_flags(words: Sequence[str], refused: list[str]) -> list[str]:
    chosen: dict[str, str | None] = {}  # the last value wins, and NVRTC rejects a repeated flag
    for name, value in _allowed(words, _NVCC_FLAGS, refused):
        if name == "--ptxas-options":
            inner = [word for word in re.split(r"[,\s]+", re.sub(r"(?<![\w-])-O(?=\d)", "-O=", value or "")) if word]
            for option, setting in _allowed(inner, _PTXAS_FLAGS, refused):
                if option != "--verbose":
                    chosen[f"{name}={option}"] = setting
        else:
            chosen[name] = value
    return [name if value is None else f"{name}={value}" for name, value in chosen.items()]


def _allowed(words: Sequence[str], table: _Table, refused: list[str]) -> Iterator[tuple[str, str | None]]:
    known = {spelling: (long, pattern) for long, short, pattern in table for spelling in (long, short)}
    remaining = iter(words)
    for word in remaining:
        spelling, equals, value = word.partition("=")
        name, pattern = known.get(spelling, (None, None))
        if name and pattern is None and not equals:
            yield name, None
            continue
        if pattern and not equals:
            value = next(remaining, "")
            word = f"{word} {value}"
        if name and pattern and re.fullmatch(pattern, value):
            yield name, value
        else:
            refused.append(word)


def _macros(settings: Settings, refused: list[str]) -> tuple[tuple[str, ...], str]:
    defined: dict[str, tuple[str, str]] = {}
    for definition in settings.define:
        if macro := _MACRO.fullmatch(definition):
            defined[macro[1]] = (macro[2] or "", "1" if macro[3] is None else macro[3])
        else:
            refused.append(f"-D{definition}")
    options = []
    for name in settings.undefine:
        if _NAME.fullmatch(name):
            defined.pop(name, None)
            options.append(f"-U{name}")
        else:
            refused.append(f"-U{name}")
    plain: Mapping[str, str] = {
        name: value for name, (parameters, value) in defined.items() if not parameters and _PLAIN_VALUE.fullmatch(value)
    }
    options += [f"-D{name}={value}" for name, value in plain.items()]
    lines = [f"#define {name}{head} {value}\n" for name, (head, value) in defined.items() if name not in plain]
    return tuple(options), "".join(lines)
