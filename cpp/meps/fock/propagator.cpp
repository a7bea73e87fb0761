#include "meps/fock/propagator.hpp"

#include <algorithm>

namespace meps::fock {
namespace {

/// Of one step. A longer one needs fewer terms for its length, but they grow before they fall.
constexpr double max_step_phase = 2;
/// A state that is so many hops away keeps its relative precision, however short the step.
constexpr unsigned min_order = 12;

double conjugate(double value) { return value; }
Complex conjugate(Complex value) { return std::conj(value); }

}  // namespace

unsigned order_for_phase(double phase) {
    unsigned order = 0;
    for (double size = 1; size > 1e-16 || order < min_order;) size *= phase / ++order;
    return order;
}

std::size_t steps_for_phase(double phase) {
    if (!(phase <= max_phase))
        refuse("the norm of H times the time is ", phase, ", and the limit is ", max_phase);
    return std::max<std::size_t>(1, static_cast<std::size_t>(std::ceil(phase / max_step_phase)));
}

const Propagator::ByNode Propagator::nodes = {
    0.019855071751231884, 0.10166676129318663, 0.2372337950418355, 0.4082826787521751,
    0.5917173212478249,   0.7627662049581645,  0.8983332387068134, 0.9801449282487681};
const Propagator::ByNode Propagator::node_weights = {
    0.05061426814518813, 0.11119051722668724, 0.15685332293894363, 0.181341891689181,
    0.181341891689181,   0.15685332293894363, 0.11119051722668724, 0.05061426814518813};

Propagator::Propagator(const Sector& sector, const Elements& amplitudes)
    : sector_(sector),
      amplitudes_(amplitudes),
      ends_(sector.basis.size()),
      term_(ends_.size(), 1),
      next_(ends_.size()) {
    const std::size_t count = sector.num_elements();
    if (amplitudes.real.size() != count ||
        (!amplitudes.imag.empty() && amplitudes.imag.size() != count))
        refuse("give an amplitude for each element");
    for (std::uint32_t i = 0; i < count; ++i) ends_[sector.sources[i]] = i + 1;
    for (std::size_t i = 1; i < ends_.size(); ++i) ends_[i] = std::max(ends_[i], ends_[i - 1]);

    // The largest row sum of |H|^2 bounds the square of the norm.
    for (int power = 0; power < 2; ++power) {
        multiply([&](std::size_t i) {
            return amplitudes.imag.empty() ? std::abs(amplitudes.real[i])
                                           : std::sqrt(intensity(amplitudes[i]));
        });
        term_.swap(next_);
        std::fill(next_.begin(), next_.end(), 0);
    }
    for (const Complex sum : term_) {
        if (!std::isfinite(sum.real())) refuse("an amplitude is not finite, or too large");
        norm_ = std::max(norm_, sum.real());
    }
    norm_ = std::sqrt(norm_);
}

template <class Value>
void Propagator::multiply(Value amplitude) {
    const State* __restrict targets = sector_.targets.data();
    const Complex* __restrict in = term_.data();
    Complex* __restrict out = next_.data();
    for (std::size_t source = 0, i = 0; source < ends_.size(); ++source) {
        const Complex own = in[source];
        Complex sum = 0;
        for (const std::size_t end = ends_[source]; i < end; ++i) {
            const auto value = amplitude(i);
            out[targets[i]] += times(value, own);
            sum += times(conjugate(value), in[targets[i]]);
        }
        out[source] += sum;
    }
}

template <class Visit, class Done>
void Propagator::sum_series(Amplitudes& state, double step, Visit visit, Done done) {
    term_ = state;
    const unsigned order = order_for_phase(norm_ * std::abs(step));
    const double *real = amplitudes_.real.data(), *imag = amplitudes_.imag.data();
    for (unsigned k = 1; k <= order; ++k) {
        if (amplitudes_.imag.empty()) {
            multiply([=](std::size_t i) { return real[i]; });
        } else {
            multiply([=](std::size_t i) { return Complex(real[i], imag[i]); });
        }
        const double scale = step / k;
        for (std::size_t row = 0; row < state.size(); ++row) {
            const Complex sum = std::exchange(next_[row], 0);
            const Complex turned(scale * sum.imag(), -scale * sum.real());
            term_[row] = turned;
            state[row] += turned;
            visit(row, turned);
        }
        done();
    }
}

void Propagator::advance(Amplitudes& state, double step) {
    sum_series(state, step, [](std::size_t, Complex) {}, [] {});
}

void Propagator::advance(Amplitudes& state, double step, std::vector<Samples>& samples) {
    samples.resize(state.size());
    for (std::size_t row = 0; row < state.size(); ++row) {
        samples[row].real.fill(state[row].real());
        samples[row].imag.fill(state[row].imag());
    }
    ByNode powers = nodes;
    const auto add = [&, all = samples.data()](std::size_t row, Complex term) {
        for (std::size_t j = 0; j < num_nodes; ++j) all[row].real[j] += powers[j] * term.real();
        for (std::size_t j = 0; j < num_nodes; ++j) all[row].imag[j] += powers[j] * term.imag();
    };
    sum_series(state, step, add, [&] {
        for (std::size_t j = 0; j < num_nodes; ++j) powers[j] *= nodes[j];
    });
}

}  // namespace meps::fock
