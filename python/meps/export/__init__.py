"""Functions that write an agent for others to read: as a web page, a hypergraph, or code."""

from meps.export.code import write_code
from meps.export.hif import write_hif
from meps.export.report import write_report

__all__ = ["write_code", "write_hif", "write_report"]
