// exp(-iHt) applied to a state, by Taylor series on a sparse matrix.
#pragma once

#include <array>

#include "meps/fock/numbers.hpp"
#include "meps/fock/sector.hpp"

namespace meps::fock {

/// Bounds |H| t, which the cost of an evolution grows with.
inline constexpr double max_phase = 1e6;

/// How many steps an evolution takes, for its generator's norm times its time.
std::size_t steps_for_phase(double phase);
/// How many terms of the Taylor series one step takes, likewise.
unsigned order_for_phase(double phase);

/// An amplitude for each element of a sector. With no phases `imag` is empty, which halves the
/// work.
struct Elements {
    std::vector<double> real, imag;

    Complex operator[](std::size_t i) const { return {real[i], imag.empty() ? 0 : imag[i]}; }
};

/// H is the sum over the elements of amplitude |target><source|, plus its conjugate. The sector and
/// the amplitudes must outlive this.
class Propagator {
  public:
    Propagator(const Sector& sector, const Elements& amplitudes);

    /// At least the spectral norm of H, and close to it for star-shaped graphs.
    double norm() const { return norm_; }
    /// How many calls of advance() that time takes. Refuses a time past max_phase.
    std::size_t steps_for(double time) const { return steps_for_phase(norm_ * std::abs(time)); }
    /// The work of one advance(), roughly.
    std::size_t cost() const { return 64 * (sector_.num_elements() + term_.size()); }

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

    /// next_ += H term_.
    template <class Value>
    void multiply(Value amplitude);

    const Sector& sector_;
    const Elements& amplitudes_;
    /// By state: where the elements that it is the source of end.
    std::vector<std::uint32_t> ends_;
    double norm_ = 0;
    Amplitudes term_, next_;
};

}  // namespace meps::fock
