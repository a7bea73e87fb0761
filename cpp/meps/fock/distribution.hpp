// The probability of every output pattern, by multiplying out the photons' creation operators.
#pragma once

#include "meps/fock/photons.hpp"

namespace meps::fock {

inline constexpr std::size_t max_patterns = std::size_t{1} << 24;

/// By pattern, in the order of patterns(). The matrix of `photons` must be the whole unitary.
std::vector<double> distribution(const Photons& photons, const Checkpoint& check = {});

/// Each pattern's counts by mode, one after the other: all with `count` photons, or if `lossy` with
/// at most so many. They ascend by the photons lost, then by the last mode's count, and so on.
std::vector<std::uint8_t> patterns(std::size_t modes, std::size_t count, bool lossy);

}  // namespace meps::fock
