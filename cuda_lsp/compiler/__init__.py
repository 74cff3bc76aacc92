"""nvcc and NVRTC behind one interface.

Keep one `Compilers` for the process and one `Measurements` for each open file:

    known = Measurements()
    shown = confirm(report, known)                                # on every keystroke; pure and quick
    known = compilers.measure(report, settings, earlier=known)    # on open and save; blocks
    known = compilers.measure(report, settings, earlier=known, typing=True)    # after a pause in typing
    shown = confirm(report, known)                                # then refill occupancy and run the rules again

Start again from `Measurements()` when the file's settings change. To price a fix with measured figures, analyse
the edited sources, then `measure(edited, settings, typing=True)` and `confirm` that report.
"""

from cuda_lsp.compiler.compilers import Compilers
from cuda_lsp.compiler.confirm import confirm
from cuda_lsp.compiler.results import Cancelled, Measurements, Sweep, SweepRow, Unavailable

__all__ = ["Cancelled", "Compilers", "Measurements", "Sweep", "SweepRow", "Unavailable", "confirm"]
