#include "meps/thought/ppo.hpp"

namespace meps::thought {

void Losses::prepare(const Sizes& sizes, const PpoSettings& settings, const Batch& batch,
                     const double* value_weights) {
    const std::size_t rows = batch.num_rows(sizes);
    values_.resize(rows);
    for (std::size_t row = 0; row < rows; ++row)
        values_[row] = value_of(sizes, value_weights, batch.input(sizes, row));
    visits_.assign(rows, 0);
    returns_.assign(rows, 0);
    gains_.assign(rows * sizes.actions, 0);
    losses_.assign(rows * sizes.actions, 0);

    const double discount = settings.discount, decay = discount * settings.gae_lambda;
    std::size_t begin = 0;
    for (std::size_t episode = 0; episode < batch.ends.size(); ++episode) {
        const double share = 1.0 / batch.ends.back();
        const RowNumber sequel = batch.sequels[episode];
        double next_value = sequel == no_row ? 0 : values_[sequel];
        double discounted = next_value, advantage = 0;
        for (std::size_t t = batch.ends[episode]; t-- > begin;) {
            const RowNumber row = batch.rows[t];
            const double reward = batch.rewards[t];
            advantage = (reward + discount * next_value - values_[row]) + decay * advantage;
            discounted = reward + discount * discounted;
            next_value = values_[row];
            visits_[row] += share;
            returns_[row] += share * discounted;
            const std::size_t cell = row * sizes.actions + batch.actions[t];
            (advantage > 0 ? gains_ : losses_)[cell] += share * advantage;
        }
        begin = batch.ends[episode];
    }
}

const std::vector<double>& Losses::policy_gradient(const Sizes& sizes, const PpoSettings& settings,
                                                   const Batch& batch, const double* taken_with,
                                                   const double* weights) {
    const std::size_t actions = sizes.actions;
    gradient_.assign((sizes.features + 1) * actions, 0);
    scratch_.resize(3 * actions);
    double *scores = scratch_.data(), *p = scores + actions, *__restrict slopes = p + actions;
    const auto add = [&](std::size_t feature, double x) {
        double* __restrict row = &gradient_[feature * actions];
        for (std::size_t a = 0; a < actions; ++a) row[a] += x * slopes[a];
    };

    for (std::size_t row = 0; row < visits_.size(); ++row) {
        const Input input = batch.input(sizes, row);
        relative_scores(sizes, weights, input, scores);
        softmax(actions, scores, input.allowed, p);
        double total = 0, mean_score = 0;
        for (std::size_t a = 0, cell = row * actions; a < actions; ++a, ++cell) {
            const double ratio = input.allowed[a] ? p[a] / taken_with[cell] : 0;
            // Beyond the clip, the loss is flat on the side that the advantage pushes towards.
            const double advantage = (ratio < 1 + settings.clip ? gains_[cell] : 0) +
                                     (ratio > 1 - settings.clip ? losses_[cell] : 0);
            total += slopes[a] = ratio * advantage;
            mean_score += p[a] * scores[a];
        }
        // The entropy's slope is -p (log p + entropy), in which the softmax's divisor cancels.
        const double bonus = settings.entropy_bonus * visits_[row];
        for (std::size_t a = 0; a < actions; ++a)
            slopes[a] = p[a] * (total + bonus * (scores[a] - mean_score)) - slopes[a];
        for (std::size_t k = 0; k < sizes.active; ++k) add(input.indices[k], input.values[k]);
        if (settings.bias) add(sizes.features, 1);
    }
    return gradient_;
}

const std::vector<double>& Losses::value_gradient(const Sizes& sizes, const Batch& batch,
                                                  const double* weights) {
    gradient_.assign(sizes.features + 1, 0);
    for (std::size_t row = 0; row < visits_.size(); ++row) {
        const Input input = batch.input(sizes, row);
        const double slope = visits_[row] * value_of(sizes, weights, input) - returns_[row];
        for (std::size_t k = 0; k < sizes.active; ++k)
            gradient_[input.indices[k]] += input.values[k] * slope;
        gradient_[sizes.features] += slope;
    }
    return gradient_;
}

}  // namespace meps::thought
