"""From a graph to the registers that ptxas will give it. Knows only the IR and the hardware."""

from cuda_lsp.estimate.caps import Limits, register_cap
from cuda_lsp.estimate.model import Estimate, estimate, is_calibrated
from cuda_lsp.estimate.profile import Profile, profile

__all__ = ["Estimate", "Limits", "Profile", "estimate", "is_calibrated", "profile", "register_cap"]
