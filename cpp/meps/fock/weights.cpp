#include "meps/fock/weights.hpp"

#include <numeric>

namespace meps::fock {
namespace {

/// Turns h-values, or under softmax beta h, into weights with this sum.
void normalise(double* begin, double* end, bool softmax, double sum) {
    if (begin == end) return;
    const double leader = *std::max_element(begin, end);
    for (double* x = begin; x != end; ++x)
        *x = softmax ? std::exp(*x - leader) : leader > 0 ? *x : 1;
    const double total = std::accumulate(begin, end, 0.0);
    for (double* x = begin; x != end; ++x) *x = *x / total * sum;
}

}  // namespace

std::vector<double> weights(const Sector& sector, const HValues& h_values,
                            Normalisation normalisation) {
    const bool softmax = h_values.is_softmax();
    std::vector<double> by_term;
    for (const Edge& edge : sector.terms) {
        const double value = h_values.h(edge) * (softmax ? h_values.beta(edge.pair) : 1);
        by_term.push_back(softmax && normalisation == Normalisation::none ? std::exp(value)
                                                                          : value);
    }
    std::vector<double> scaled = by_term;
    if (normalisation == Normalisation::overall)
        normalise(scaled.data(), scaled.data() + scaled.size(), softmax, 1);

    std::vector<double> result(sector.num_elements());
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = scaled[sector.term[i]];
    if (normalisation == Normalisation::none) return result;
    const bool by_source = normalisation == Normalisation::by_source;
    for (std::size_t first = 0, end = 0; first < result.size(); first = end) {
        double outflow = 0;
        while (end < result.size() && sector.sources[end] == sector.sources[first])
            outflow += result[end++];
        if (!by_source && outflow >= least_outflow) continue;
        for (std::size_t i = first; i < end; ++i) result[i] = by_term[sector.term[i]];
        normalise(&result[first], result.data() + end, softmax, by_source ? 1 : least_outflow);
    }
    return result;
}

}  // namespace meps::fock
