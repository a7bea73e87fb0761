// The permanent, by Glynn's formula in Gray-code order.
#pragma once

#include "meps/fock/numbers.hpp"

namespace meps::fock {

inline constexpr std::size_t max_permanent = 36;

/// Of a square matrix with `size` rows. Takes size * 2^(size - 1) multiplications.
Complex permanent(Amplitudes matrix, std::size_t size, const Checkpoint& check = {});

}  // namespace meps::fock
