// The part of Fock space that some states can reach, with the hyperedges' matrix elements in it.
#pragma once

#include "meps/fock/basis.hpp"
#include "meps/graph/memory.hpp"

namespace meps::fock {

inline constexpr std::size_t max_states = std::size_t{1} << 20;
/// Bounds the terms that are tried on all states together, and so the matrix elements.
inline constexpr std::size_t max_elements = std::size_t{1} << 24;
/// Of all states together.
inline constexpr std::size_t max_stored_excitations = std::size_t{1} << 25;

enum class Scope {
    /// Each hyperedge's term and its conjugate: the closed space of Equation (4).
    both_ways,
    /// The terms alone, up to the states that end a walk.
    forward,
    /// The classical walk, with its walk rule and its merging of excitations.
    walk,
    /// Its first step alone. The states that this reaches are not searched.
    hop,
};

struct Exploration {
    Scope scope = Scope::both_ways;
    /// Has no bearing on the classical scopes, `walk` and `hop`.
    Particles particles = Particles::bosons;
    /// Hyperedges into these clips are left out.
    Clips masked;
    /// Terms that would make more excitations than this are dropped.
    std::optional<unsigned> max_excitations;
};

/// It holds no h-values, so it outlasts learning.
struct Sector {
    /// The starting states come first.
    Basis basis;
    /// By state: whether it couples out.
    std::vector<std::uint8_t> ends;
    /// The hyperedges that have an element.
    std::vector<Edge> terms;
    /// By element: <target| terms[term] |source> = factor. Sources ascend.
    std::vector<State> sources, targets;
    std::vector<std::uint32_t> term;
    std::vector<double> factors;

    std::size_t num_elements() const { return factors.size(); }
};

/// A sector past the limits above. The message says which, in words that follow "has".
struct TooLargeError : std::length_error {
    using std::length_error::length_error;
};

/// Searches breadth first from the `starts`.
Sector explore(const Memory& memory, const std::vector<Excitations>& starts,
               const Exploration& exploration, const Checkpoint& check = {});

}  // namespace meps::fock
