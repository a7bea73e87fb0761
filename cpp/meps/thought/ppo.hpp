// The losses of proximal policy optimisation, and their gradients.
#pragma once

#include "meps/thought/batch.hpp"

namespace meps::thought {

/// The defaults are the text's, and its author's where it is silent.
struct PpoSettings {
    double learning_rate = 0.01, discount = 0.99, gae_lambda = 0.95;
    double entropy_bonus = 0.02, clip = 0.2;
    /// An iteration comes after this many episodes, or else steps.
    std::size_t batch = 50, batch_steps = 100'000;
    std::size_t epochs = 3;
    /// Whether the policy's bias learns. The value function's always does.
    bool bias = false;
    /// Whether the value of its last observation follows a truncated episode.
    bool bootstrap = true;
};

/// Both losses are means over the steps of the finished episodes. With r the ratio of an action's
/// probability to that when it was taken, A its generalised advantage and G its discounted return:
///   policy: -min(r A, clamp(r, 1 - clip, 1 + clip) A) - entropy_bonus * entropy
///   value:  (V - G)^2 / 2
/// A step enters only through sums for its row, its action and the sign of A.
class Losses {
  public:
    /// Estimates advantages and returns under these weights of the value function.
    void prepare(const Sizes& sizes, const PpoSettings& settings, const Batch& batch,
                 const double* value_weights);

    /// `taken_with` has the probabilities by row and action. The result holds until the next call.
    const std::vector<double>& policy_gradient(const Sizes& sizes, const PpoSettings& settings,
                                               const Batch& batch, const double* taken_with,
                                               const double* weights);
    const std::vector<double>& value_gradient(const Sizes& sizes, const Batch& batch,
                                              const double* weights);

  private:
    /// By row, each divided by the number of steps: its visits, and their returns.
    std::vector<double> visits_, returns_;
    /// Likewise by row and action: the positive advantages, and the negative ones.
    std::vector<double> gains_, losses_;
    std::vector<double> values_, scratch_, gradient_;
};

}  // namespace meps::thought
