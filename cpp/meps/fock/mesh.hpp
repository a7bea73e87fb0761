// A rectangular mesh of two-mode cells, as deep as it is wide.
#pragma once

#include "meps/fock/numbers.hpp"

namespace meps::fock {

/// Layer l has a cell on modes (m, m + 1) for each m of l's parity. A cell shifts the phase of its
/// first mode, then applies [[cos, -sin], [sin, cos]] of its angle.
class Mesh {
  public:
    /// `parameters` holds each cell's angle and phase, in the order that light meets them.
    Mesh(std::size_t modes, const std::vector<double>& parameters);

    /// These rows of the unitary, one after the other.
    Amplitudes rows(const std::vector<std::uint32_t>& outputs) const;

    /// The derivative of a real function by each parameter, from some `rows` and its `gradient` by
    /// them: the derivative by each entry's real part, plus i times that by the imaginary part.
    std::vector<double> pull_back(Amplitudes rows, Amplitudes gradient) const;

  private:
    struct Cell {
        std::size_t mode;
        double cos, sin;
        Complex phase;
    };

    std::size_t modes_;
    std::vector<Cell> cells_;
};

}  // namespace meps::fock
