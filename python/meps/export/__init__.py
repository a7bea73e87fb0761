"""An agent for others to read: as a page for people, and as a hypergraph for other libraries."""

from meps.export.hif import write_hif
from meps.export.report import write_report

__all__ = ["write_hif", "write_report"]
