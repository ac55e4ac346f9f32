"""The outcomes, and the conclusion at one cost ratio by Khoshgoftaar and Rebours' protocol."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

GAIN, NO_GAIN, HARM, NOT_SHOWN = "gain", "no gain", "harm", "not shown"
UNCHANGED_REASON = "changes nothing"
POSSIBLE_HARM_REASON = "worse, but only before the correction for multiple comparisons"


@dataclass(frozen=True, eq=False)
class CostStatistics:
    """The test costs and their uncertainty at one cost ratio. Index 0 is no filter."""

    filter_names: list[str]
    costs: NDArray[np.float64]
    """Shape (n_filters, n_learners)."""
    gain_margins: NDArray[np.float64]
    hsd: float
    constant_costs: dict[str, float]

    @property
    def means(self) -> NDArray[np.float64]:
        return self.costs.mean(axis=1)

    @property
    def gains(self) -> NDArray[np.float64]:
        return self.means[0] - self.means

    def determine_outcome(self) -> dict[str, Any]:
        """Return the outcome, the best filter and the reason.

        A gain must exceed Tukey's ``hsd`` and its ``gain_margins`` entry, and at least one learner
        must cost less than every constant classifier.
        """
        gains, thresholds = self.gains, np.maximum(self.gain_margins, self.hsd)
        baseline_name, baseline_cost = min(self.constant_costs.items(), key=lambda pair: pair[1])
        is_significant, is_below_baseline = (
            gains > thresholds,
            self.costs.min(axis=1) < baseline_cost,
        )
        best_index = max(
            range(1, len(gains)), key=lambda i: (is_significant[i] & is_below_baseline[i], gains[i])
        )
        name, change_text = (
            self.filter_names[best_index],
            f"from {self.means[0]:.3f} to {self.means[best_index]:.3f}",
        )
        outcome, reason = NO_GAIN, f"{name} lowers the cost {change_text}"
        if is_significant[best_index] and is_below_baseline[best_index]:
            outcome = GAIN
        elif is_significant[best_index]:
            reason += ", which is not enough"
        elif gains[best_index] > self.gain_margins[best_index]:
            reason += ", but the learners disagree too much to rely on it"
        elif gains[best_index] > 0:
            reason += ", which is within chance"
        elif (gains < -thresholds)[1:].all():
            outcome, reason = HARM, f"even the best filter, {name}, raises the cost {change_text}"
        else:
            reason = f"no filter lowers the cost of {self.means[0]:.3f}"
        reason += f"; '{baseline_name}' costs {baseline_cost:.3f}"
        if not is_below_baseline.any():
            reason += ", and no model beats that"
        return {"outcome": outcome, "filter": name, "reason": reason}


def combine_outcomes(outcomes: list[str]) -> str:
    return GAIN if GAIN in outcomes else HARM if set(outcomes) == {HARM} else NO_GAIN
