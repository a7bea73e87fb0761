// Unitary evolution in a sector: left alone, or with the action modes measured at intervals.
#pragma once

#include "meps/fock/propagator.hpp"

namespace meps::fock {

/// The state at each of the `times`, one after the other.
Amplitudes evolve(const Sector& sector, const Elements& amplitudes, Amplitudes state,
                  const std::vector<double>& times, const Checkpoint& check = {});

struct Measured {
    /// By state: the probability that some measurement finds it, and so ends the deliberation.
    std::vector<double> clicks;
    /// By element: the probability current from source to target, integrated over time.
    std::vector<double> currents;
};

/// Less probability than this is not evolved any further.
inline constexpr double negligible = 1e-16;

/// Every `dt`, measures whether the state is one that ends a walk, up to `measurements` times.
Measured stroboscope(const Sector& sector, const Elements& amplitudes, State start, double dt,
                     std::size_t measurements, const Checkpoint& check = {});

}  // namespace meps::fock
