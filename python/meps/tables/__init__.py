"""Learning from a table of cases: a CSV, TSV or xlsx file, or a DataFrame.

:doc:`/docs/reference/table-files` says how cells, rows and files are read.
"""

import importlib.util
from typing import TYPE_CHECKING

from meps._additive.rule_agent import RuleAgent
from meps._cases.cells import TableWarning
from meps.tables.env import Table
from meps.tables.fitting import Fit, fit
from meps.tables.predicting import predict

__all__ = ["Fit", "RuleAgent", "Table", "TableWarning", "fit", "predict"]
if importlib.util.find_spec("sklearn"):
    __all__ += ["RuleClassifier"]

if TYPE_CHECKING:
    from meps.tables.estimator import RuleClassifier as RuleClassifier
else:

    def __getattr__(name):
        # scikit-learn is an extra, and takes a second to import.
        if name != "RuleClassifier":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name not in __all__:
            raise ImportError('RuleClassifier needs scikit-learn; pip install "meps[sklearn]"')
        return importlib.import_module("meps.tables.estimator").RuleClassifier
