"""The objects in which agents answer questions about their decisions.

You get them from an agent's methods, such as `meps.Agent.explain`, `meps.Agent.rules` and
`meps.BaseAgent.why_not`. An answer prints as text, displays as tables in a notebook, and holds its
content as data. In all of them an action, a tail or a head is a frozenset of clip names.
:doc:`/docs/explanations` and :doc:`/docs/questions` show how to read them.
"""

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
