"""From a graph to the registers that ptxas will give it. Knows only the IR and the hardware."""

from cuda_lsp.estimate.model import Estimate, Limits, estimate, is_calibrated, register_cap
from cuda_lsp.estimate.profile import Profile, profile

__all__ = ["Estimate", "Limits", "Profile", "estimate", "is_calibrated", "profile", "register_cap"]
