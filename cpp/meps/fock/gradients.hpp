// Clicks of a walk between coherent and classical, and their exact gradients.
#pragma once

#include "meps/fock/propagator.hpp"

namespace meps::fock {

/// Bounds the complex numbers that a gradient keeps: one state for each step of the evolution.
inline constexpr std::size_t max_kept_amplitudes = std::size_t{1} << 24;

/// d rho / dt = -i [H, rho] + the sum over the elements of rate D[|target><source|] rho, with H as
/// for a Propagator. Each list has an entry for each element of the sector, or is empty for all
/// zeros. With one of them empty the state is a vector and not a matrix, which is far quicker.
struct Generator {
    Amplitudes amplitudes;
    std::vector<double> rates;
};

/// From `start`, whether the state ends a walk is measured every `dt`.
struct Protocol {
    State start;
    double dt;
    std::size_t measurements;
};

/// By state: the probability that some measurement finds it.
std::vector<double> click_probabilities(const Sector& sector, const Generator& generator,
                                        const Protocol& protocol, const Checkpoint& check = {});

/// The gradient of the sum of those probabilities, each times its entry of `slopes`. That of an
/// amplitude is the derivative by its real part, plus i times the one by its imaginary part.
Generator click_gradient(const Sector& sector, const Generator& generator, const Protocol& protocol,
                         const std::vector<double>& slopes, const Checkpoint& check = {});

}  // namespace meps::fock
