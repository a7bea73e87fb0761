#include "meps/fock/weights.hpp"

#include <numeric>

namespace meps::fock {
namespace {

/// Turns h-values, or under softmax beta h, into weights that sum to 1.
void normalise(double* begin, double* end, bool softmax) {
    if (begin == end) return;
    const double leader = *std::max_element(begin, end);
    for (double* x = begin; x != end; ++x)
        *x = softmax ? std::exp(*x - leader) : leader > 0 ? *x : 1;
    const double total = std::accumulate(begin, end, 0.0);
    for (double* x = begin; x != end; ++x) *x /= total;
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
    if (normalisation == Normalisation::overall)
        normalise(by_term.data(), by_term.data() + by_term.size(), softmax);

    std::vector<double> result(sector.num_elements());
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = by_term[sector.term[i]];
    if (normalisation == Normalisation::by_source)
        for (std::size_t first = 0, end = 0; first < result.size(); first = end) {
            while (end < result.size() && sector.sources[end] == sector.sources[first]) ++end;
            normalise(result.data() + first, result.data() + end, softmax);
        }
    return result;
}

}  // namespace meps::fock
