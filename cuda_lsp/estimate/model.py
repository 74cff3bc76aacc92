"""How ptxas turns what a kernel needs into a register count."""

from typing import Literal, NamedTuple

from cuda_lsp.estimate.profile import Profile
from cuda_lsp.hardware import Architecture, register_limit

Origin = Literal["hardware", "__launch_bounds__", "__maxnreg__", "-maxrregcount"]
PLATEAUS = (32, 40, 48, 56, 64, 72, 80, 96, 128, 168, 255)


class Limits(NamedTuple):
    """What the source and the flags say about a function's resources."""

    threads: int | None = None
    blocks: int | None = None
    max_registers: int | None = None  # __maxnreg__
    flag: int | None = None  # -maxrregcount
    shared_bytes: int = 0
    debug: bool = False


class Estimate(NamedTuple):
    registers: int
    low: int
    high: int
    needed: int
    spill_bytes: int


def is_calibrated(target: Architecture) -> bool:
    return target.capability >= 75


def register_cap(target: Architecture, limits: Limits) -> tuple[int, Origin]:
    """Either attribute overrides the flag. ptxas ignores a bound, or just its block count, that the SM cannot hold."""
    most, least = target.max_registers_per_thread, 24 if target.capability >= 70 else 16
    if limits.max_registers:
        return min(most, max(limits.max_registers, least)), "__maxnreg__"
    if limits.threads and 0 < limits.threads <= target.max_threads_per_sm:
        cap = register_limit(target.name, limits.threads, _blocks(target, limits) or 1) or most
        return (cap, "__launch_bounds__") if cap < most else (most, "hardware")
    if limits.flag and limits.flag < most:
        return max(limits.flag, least), "-maxrregcount"
    return most, "hardware"


def _blocks(target: Architecture, limits: Limits) -> int | None:
    if not limits.threads or not limits.blocks or not 0 < limits.blocks <= target.max_blocks_per_sm:
        return None
    return limits.blocks if limits.threads * limits.blocks <= target.max_threads_per_sm else None


def estimate(profile: Profile, target: Architecture, limits: Limits, doubts: int) -> Estimate:
    cap, origin = register_cap(target, limits)
    needed = profile.least + 3
    first = target.registers_per_sm // target.max_threads_per_sm // 8 * 8
    aim = next((plateau for plateau in PLATEAUS if plateau >= max(needed, first)), 255)
    if _blocks(target, limits) or origin in ("__maxnreg__", "-maxrregcount") or (limits.threads or 0) > 768:
        aim = cap
    registers = min(cap, max(needed, min(profile.eager + 5, aim)))
    low, high = int(registers * 0.81), min(cap, int(registers * (1.33 + 0.05 * min(doubts, 4))) + 1)
    return Estimate(registers, min(low, registers), high, needed, max(0, needed - cap) * 8)
