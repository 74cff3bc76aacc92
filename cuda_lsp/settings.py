"""Frozen, validated settings."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Settings:
    arch: tuple[str, ...] = ("sm_86",)  # canonical names, never empty
    include: tuple[str, ...] = ()  # absolute folders
    define: tuple[str, ...] = ()  # NAME or NAME=VALUE
    undefine: tuple[str, ...] = ()
    force_include: tuple[str, ...] = ()
    std: int = 17
    max_registers: int | None = None  # -maxrregcount
    debug: bool = False  # -G
    fast_math: bool = False
    relocatable: bool = False  # -rdc
    compiler: str = "auto"  # auto, off, nvcc or nvrtc
    nvcc: str | None = None  # the program; only the user's own settings may name it
    compiler_flags: tuple[str, ...] = ()  # further flags that change code generation, not yet checked
    rules: tuple[tuple[str, str], ...] = ()  # (code, severity or "off")
