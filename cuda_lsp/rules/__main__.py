"""Prints docs/rules.md."""

import sys

from cuda_lsp.rules import MOST_TRIALS, RULES, TRIAL_SECONDS
from cuda_lsp.rules.engine.manual import page

sys.stdout.buffer.write(page(RULES.values(), MOST_TRIALS, TRIAL_SECONDS).encode())
