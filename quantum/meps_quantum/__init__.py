"""Quantum mePS: Hamiltonian and photonic walks, amplitude amplification, and agents that use them.

All are simulations, and :doc:`/docs/compare-quantum` is the place to start. The native backend
needs nothing more than ``meps``. Whatever touches qutip, SciPy or Strawberry Fields needs the extra
``quantum``, and raises `ModuleNotFoundError` without it.
"""

from meps_quantum.amplification.hybrid import HybridAgent
from meps_quantum.amplification.reflection import ReflectingAgent
from meps_quantum.hamiltonians.agent import HamiltonianAgent
from meps_quantum.hamiltonians.evolution import Evolution
from meps_quantum.hamiltonians.explanation import CurrentExplanation, InferredChain
from meps_quantum.hamiltonians.operator import Hamiltonian
from meps_quantum.hamiltonians.sectors import QuantisationWarning
from meps_quantum.photonics.agent import PhotonicAgent
from meps_quantum.photonics.explanation import PhotonicExplanation
from meps_quantum.photonics.matrices import permanent
from meps_quantum.photonics.mesh import Mesh
from meps_quantum.photonics.shim import strawberry_fields
from meps_quantum.photonics.walk import PhotonWalk
from meps_quantum.variational.agent import VariationalAgent
from meps_quantum.variational.explanation import VariationalExplanation

__all__ = [
    "CurrentExplanation",
    "Evolution",
    "Hamiltonian",
    "HamiltonianAgent",
    "HybridAgent",
    "InferredChain",
    "Mesh",
    "PhotonWalk",
    "PhotonicAgent",
    "PhotonicExplanation",
    "QuantisationWarning",
    "ReflectingAgent",
    "VariationalAgent",
    "VariationalExplanation",
    "permanent",
    "strawberry_fields",
]
