"""Register pressure, occupancy and launch checks for CUDA source."""

from cuda_lsp.hardware import occupancy

__all__ = ["occupancy"]
