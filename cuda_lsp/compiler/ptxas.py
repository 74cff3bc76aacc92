"""Reads a compiler's log: ptxas's figures, or the first error."""

import re

from cuda_lsp.compiler.results import Usage

_ENTRY = re.compile(r"Compiling entry function '([^']+)'")
_FRAME = r"Function properties for {}\s\D*(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
_REGISTERS = re.compile(r"Used (\d+) registers.*")
_SHARED = re.compile(r"(\d+) bytes smem")
_NO_SUCH_TARGET = re.compile(r"Unsupported gpu architecture|(for|option) '?(--)?gpu-architecture")
# An indented line is quoted source.
_ERROR = re.compile(r"^(?P<place>\S.*?) (?:fatal |catastrophic )?(?:error|fatal)(?: #\S+)? *: *(?P<text>.+)", re.M)
_PLACE = re.compile(r"([^/\\]+?)[(:](\d+)[):][^/\\]*$")
_LONGEST_MESSAGE = 200


def parse_usage(log: str) -> dict[str, Usage]:
    """Each kernel's figures, by its symbol."""
    _, *parts = _ENTRY.split(log)
    kernels = {}
    for symbol, record in zip(parts[::2], parts[1::2], strict=True):
        # A record may also hold the frames of the kernel's callees.
        frame = re.search(_FRAME.format(re.escape(symbol)), record)
        used = _REGISTERS.search(record)
        if frame and used:
            shared = _SHARED.search(used[0])
            stack, stores, loads = map(int, frame.groups())
            kernels[symbol] = Usage(int(used[1]), stack, stores, loads, int(shared[1]) if shared else 0)
    return kernels


def explain_failure(compiler: str, target: str, log: str) -> str:
    if _NO_SUCH_TARGET.search(log):
        return f"{compiler} does not compile for {target}."
    if error := _ERROR.search(log):
        place = _PLACE.search(error["place"])
        message = (f"{place[1]}:{place[2]}: " if place else "") + error["text"]
    else:
        message = log.strip().rpartition("\n")[2] or "it printed nothing"
    return f"{compiler} failed: {message.strip()[:_LONGEST_MESSAGE].rstrip('.')}."
