# The public names. `__init__.py` reads them from here, and imports each at its first use.

from . import envs as envs
from . import experiments as experiments
from . import experts as experts
from . import explain as explain
from . import export as export
from . import plot as plot
from . import storage as storage
from . import sweeps as sweeps
from . import tables as tables
from . import testing as testing
from . import thought as thought
from ._additive.agent import ValueAgent as ValueAgent
from ._additive.short_policy import ShortPolicy as ShortPolicy
from ._base.agent import BaseAgent as BaseAgent
from ._compiled.env import CompiledEnv as CompiledEnv
from ._compiled.world import CompiledWorld as CompiledWorld
from ._distillation import distil as distil
from ._distillation import policy_table as policy_table
from ._encoding.coupling import Coupling as Coupling
from ._encoding.labelled import Labelled as Labelled
from ._graph.clips import OneOf as OneOf
from ._graph.clips import SomeOf as SomeOf
from ._graph.clips import WalkError as WalkError
from ._graph.first_sight import FirstSight as FirstSight
from ._graph.memory import Memory as Memory
from ._training import Costs as Costs
from ._training import EnsembleResult as EnsembleResult
from ._training import Evaluation as Evaluation
from ._training import Learner as Learner
from ._training import Result as Result
from ._training import Status as Status
from ._training import evaluate as evaluate
from ._training import train as train
from ._training import train_ensemble as train_ensemble
from ._training.population import train_population as train_population
from ._walk.agent import Agent as Agent
from ._walk.history import History as History
from ._walk.policies import Proportional as Proportional
from ._walk.policies import Softmax as Softmax
from ._walk.updates import Average as Average
from ._walk.updates import Baseline as Baseline
from .storage import load as load
from .sweeps import sweep as sweep

__version__: str
