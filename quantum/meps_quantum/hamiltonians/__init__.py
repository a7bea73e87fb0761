"""Many-body Hamiltonians from a memory's hyperedges, and the agents that evolve under them."""
