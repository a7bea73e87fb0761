// exp(-iHt) applied to a state, by Taylor series on a sparse matrix.
#pragma once

#include <array>

#include "meps/fock/numbers.hpp"
#include "meps/fock/sector.hpp"

namespace meps::fock {

/// Bounds |H| t, which the cost of an evolution grows with.
inline constexpr double max_phase = 1e6;

/// H is the sum over a sector's elements of amplitude |target><source|, plus its conjugate.
class Propagator {
  public:
    Propagator(const Sector& sector, const Amplitudes& amplitudes);

    /// At least the spectral norm of H, and close to it for star-shaped graphs.
    double norm() const { return norm_; }
    /// How many calls of advance() that time takes. Refuses a time past max_phase.
    std::size_t steps_for(double time) const;
    /// The work of one advance(), roughly.
    std::size_t cost() const { return 32 * (columns_.size() + term_.size()); }

    /// Takes one step, of at most time / steps_for(time).
    void advance(Amplitudes& state, double step);

    /// A Gauss-Legendre rule on [0, 1], which integrates any product of amplitudes over a step.
    static constexpr std::size_t num_nodes = 8;
    using ByNode = std::array<double, num_nodes>;
    static const ByNode nodes, node_weights;
    struct Samples {
        ByNode real, imag;
    };

    /// The same, and writes each state's amplitudes at the nodes.
    void advance(Amplitudes& state, double step, std::vector<Samples>& samples);

  private:
    /// Calls visit(state, amplitude) for each term of the series after the first, then done().
    template <class Visit, class Done>
    void sum_series(Amplitudes& state, double step, Visit visit, Done done);

    std::vector<std::uint32_t> row_ends_, columns_;
    /// Only one of the two is filled: real entries halve the work.
    std::vector<double> real_values_;
    Amplitudes values_;
    double norm_ = 0;
    Amplitudes term_, next_;
};

}  // namespace meps::fock
