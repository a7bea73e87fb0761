"""Questions about an agent, answered from read-only state. `Agent` asks them."""

from meps.explain.edits import Edit, Edits, Pruning
from meps.explain.explanation import Chain, Explanation, Verdict
from meps.explain.questions import Contrast, Counterfactual, SufficientClips
from meps.explain.ranking import Rule, Rules
from meps.explain.walks import EstimateWarning

__all__ = [
    "Chain",
    "Contrast",
    "Counterfactual",
    "Edit",
    "Edits",
    "EstimateWarning",
    "Explanation",
    "Pruning",
    "Rule",
    "Rules",
    "SufficientClips",
    "Verdict",
]
