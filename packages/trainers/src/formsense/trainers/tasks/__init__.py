"""One module for each objective. The loop calls the same five functions of each.

`prepare` turns rows into tensors, `summed_loss` adds up their loss, `units` counts what that sum is
averaged over, `choose_rows` samples a split, and `measure` scores the sample.
"""

from typing import Any

from . import language_model, masked, slots

TASKS: dict[str, Any] = {"language-model": language_model, "masked": masked, "slots": slots}
