// The probability that groups of detectors show given counts, and its gradient.
#pragma once

#include "meps/fock/photons.hpp"

namespace meps::fock {

/// Photons that are lost, or leave by a mode outside the matrix, are not counted.
struct Detection {
    /// By row of the photons' matrix.
    std::vector<std::uint32_t> group;
    /// By group: how many photons its detectors find together.
    std::vector<unsigned> counts;
};

/// The coefficient of the counts in perm(S o sum_g z_g G_g), where G_g is the Gram matrix of the
/// photons' columns over group g, and S holds their overlaps. Takes 2^photons steps.
double probability(const Photons& photons, const Detection& detection,
                   const Checkpoint& check = {});

/// Adds `weight` times the probability's derivative by the real part, plus i times that by the
/// imaginary part, of each entry of the matrix, whose rows have `width` entries.
void add_gradient(const Photons& photons, const Detection& detection, double weight,
                  Complex* gradient, std::size_t width);

}  // namespace meps::fock
