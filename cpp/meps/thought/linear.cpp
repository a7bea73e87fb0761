#include "meps/thought/linear.hpp"

#include <limits>

#include "meps/walk/exponentials.hpp"

namespace meps::thought {

void Linear::descend(const std::vector<double>& gradient, double rate) {
    constexpr double first = 0.9, second = 0.999, epsilon = 1e-8;
    const auto count = static_cast<double>(++steps);
    const double size = rate / (1 - std::pow(first, count));
    const double unbias = 1 / (1 - std::pow(second, count));
    for (std::size_t i = 0; i < weights.size(); ++i) {
        mean[i] = first * mean[i] + (1 - first) * gradient[i];
        square[i] = second * square[i] + (1 - second) * gradient[i] * gradient[i];
        weights[i] -= size * mean[i] / (std::sqrt(square[i] * unbias) + epsilon);
    }
}

double value_of(const Sizes& sizes, const double* weights, const Input& input) {
    double value = weights[sizes.features];
    for (std::size_t k = 0; k < sizes.active; ++k)
        value += input.values[k] * weights[input.indices[k]];
    return value;
}

void relative_scores(const Sizes& sizes, const double* weights, const Input& input,
                     double* __restrict scores) {
    const std::size_t actions = sizes.actions;
    std::copy_n(weights + sizes.features * actions, actions, scores);
    for (std::size_t k = 0; k < sizes.active; ++k) {
        const double *row = weights + input.indices[k] * actions, x = input.values[k];
        for (std::size_t a = 0; a < actions; ++a) scores[a] += x * row[a];
    }
    const auto allows = [&](std::size_t a) { return !input.allowed || input.allowed[a]; };
    double best = std::numeric_limits<double>::lowest();
    for (std::size_t a = 0; a < actions; ++a)
        if (allows(a)) best = std::max(best, scores[a]);
    for (std::size_t a = 0; a < actions; ++a) scores[a] = allows(a) ? scores[a] - best : 0;
}

void softmax(std::size_t actions, const double* scores, const std::uint8_t* allowed,
             double* probabilities) {
    double total = 0;
    for (std::size_t a = 0; a < actions; ++a)
        total += probabilities[a] = !allowed || allowed[a] ? exponential(scores[a]) : 0;
    const double share = 1 / total;
    for (std::size_t a = 0; a < actions; ++a) probabilities[a] *= share;
}

}  // namespace meps::thought
