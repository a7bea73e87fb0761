#include "meps/fock/propagator.hpp"

#include <algorithm>
#include <numeric>

namespace meps::fock {
namespace {

/// Of one step. A longer one needs fewer terms for its length, but they grow before they fall.
constexpr double max_step_phase = 2;
/// A state that is so many hops away keeps its relative precision, however short the step.
constexpr unsigned min_order = 12;

unsigned order_for(double phase) {
    unsigned order = 0;
    for (double size = 1; size > 1e-16 || order < min_order;) size *= phase / ++order;
    return order;
}

}  // namespace

const Propagator::ByNode Propagator::nodes = {
    0.019855071751231884, 0.10166676129318663, 0.2372337950418355, 0.4082826787521751,
    0.5917173212478249,   0.7627662049581645,  0.8983332387068134, 0.9801449282487681};
const Propagator::ByNode Propagator::node_weights = {
    0.05061426814518813, 0.11119051722668724, 0.15685332293894363, 0.181341891689181,
    0.181341891689181,   0.15685332293894363, 0.11119051722668724, 0.05061426814518813};

Propagator::Propagator(const Sector& sector, const Amplitudes& amplitudes)
    : row_ends_(sector.basis.size() + 1),
      columns_(2 * sector.num_elements()),
      term_(sector.basis.size()),
      next_(term_.size()) {
    if (amplitudes.size() != sector.num_elements()) refuse("give an amplitude for each element");
    const bool is_real =
        std::all_of(amplitudes.begin(), amplitudes.end(), [](Complex a) { return a.imag() == 0; });
    is_real ? real_values_.resize(columns_.size()) : values_.resize(columns_.size());
    for (std::size_t i = 0; i < amplitudes.size(); ++i) {
        ++row_ends_[sector.sources[i] + 1];
        ++row_ends_[sector.targets[i] + 1];
    }
    // Each row's entry starts as its beginning, and is counted up to its end.
    std::partial_sum(row_ends_.begin(), row_ends_.end(), row_ends_.begin());
    std::vector<double> sizes(columns_.size()), sums(term_.size());
    const auto put = [&](State row, State column, Complex value, double size) {
        const std::uint32_t at = row_ends_[row]++;
        columns_[at] = column;
        if (is_real) {
            real_values_[at] = value.real();
        } else {
            values_[at] = value;
        }
        sums[row] += sizes[at] = size;
    };
    for (std::size_t i = 0; i < amplitudes.size(); ++i) {
        const Complex value = amplitudes[i];
        const double size = is_real ? std::abs(value.real()) : std::sqrt(intensity(value));
        if (!(size <= max_magnitude)) refuse("an amplitude is not finite, or too large");
        put(sector.targets[i], sector.sources[i], value, size);
        put(sector.sources[i], sector.targets[i], std::conj(value), size);
    }
    // The largest row sum of |H|^2 bounds the square of the norm.
    for (std::size_t row = 0, at = 0; row < term_.size(); ++row) {
        double sum = 0;
        for (; at < row_ends_[row]; ++at) sum += sizes[at] * sums[columns_[at]];
        norm_ = std::max(norm_, sum);
    }
    norm_ = std::sqrt(norm_);
}

std::size_t Propagator::steps_for(double time) const {
    const double phase = norm_ * std::abs(time);
    if (!(phase <= max_phase))
        refuse("the norm of H times the time is ", phase, ", and the limit is ", max_phase);
    return std::max<std::size_t>(1, static_cast<std::size_t>(std::ceil(phase / max_step_phase)));
}

template <class Visit, class Done>
void Propagator::sum_series(Amplitudes& state, double step, Visit visit, Done done) {
    const auto sum_with = [&](const auto* values) {
        term_ = state;
        const unsigned order = order_for(norm_ * std::abs(step));
        for (unsigned k = 1; k <= order; ++k) {
            const double scale = step / k;
            const Complex* term = term_.data();
            const std::uint32_t* columns = columns_.data();
            for (std::size_t row = 0, at = 0; row < state.size(); ++row) {
                Complex sum = 0;
                for (const std::size_t end = row_ends_[row]; at < end; ++at)
                    sum += times(values[at], term[columns[at]]);
                const Complex turned(scale * sum.imag(), -scale * sum.real());
                next_[row] = turned;
                state[row] += turned;
                visit(row, turned);
            }
            term_.swap(next_);
            done();
        }
    };
    values_.empty() ? sum_with(real_values_.data()) : sum_with(values_.data());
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
