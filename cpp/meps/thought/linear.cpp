#include "meps/thought/linear.hpp"

#include <algorithm>
#include <limits>

namespace meps::thought {
namespace {

/// Calls job(first, size) on blocks of constant size, whose sums can then stay in registers.
template <std::size_t size = 8, class Job>
[[gnu::always_inline]] inline void in_blocks(std::size_t count, Job job, std::size_t first = 0) {
    for (; first + size <= count; first += size)
        job(first, std::integral_constant<std::size_t, size>{});
    if constexpr (size > 1) in_blocks<size / 2>(count, job, first);
}

}  // namespace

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
    const double* bias = weights + sizes.features * actions;
    in_blocks(actions, [&](std::size_t first, auto size) {
        double sums[size];
        std::copy_n(bias + first, size(), sums);
        for (std::size_t k = 0; k < sizes.active; ++k) {
            const double *row = weights + input.indices[k] * actions + first, x = input.values[k];
            for (std::size_t a = 0; a < size; ++a) sums[a] += x * row[a];
        }
        std::copy_n(sums, size(), scores + first);
    });
    const auto allows = [&](std::size_t a) { return !input.allowed || input.allowed[a]; };
    double best = std::numeric_limits<double>::lowest();
    for (std::size_t a = 0; a < actions; ++a)
        if (allows(a)) best = std::max(best, scores[a]);
    for (std::size_t a = 0; a < actions; ++a) scores[a] = allows(a) ? scores[a] - best : 0;
}

void add_slopes(const Sizes& sizes, const Input& input, const double* slopes,
                double* __restrict gradient) {
    in_blocks(sizes.actions, [&](std::size_t first, auto size) {
        double held[size];
        std::copy_n(slopes + first, size(), held);
        for (std::size_t k = 0; k < sizes.active; ++k) {
            double *row = gradient + input.indices[k] * sizes.actions + first, x = input.values[k];
            for (std::size_t a = 0; a < size; ++a) row[a] += x * held[a];
        }
    });
}

void normalise(std::size_t actions, const std::uint8_t* allowed, double* weights) {
    double total = 0;
    for (std::size_t a = 0; a < actions; ++a)
        total += allowed ? weights[a] *= allowed[a] : weights[a];
    const double share = 1 / total;
    for (std::size_t a = 0; a < actions; ++a) weights[a] *= share;
}

}  // namespace meps::thought
