// From the bottom layer's goals to an action (Appendix A-C).
#pragma once

#include "meps/experts/hierarchy.hpp"

namespace meps::experts {

/// An action is shown to the Experts as numbers from 0 to 1, times `weight`: one-hot for each
/// factor of a discrete action, or one number for each component of a continuous one.
struct Actuators {
    /// Empty for continuous actions.
    std::vector<std::size_t> factors;
    double weight = 1;
    bool is_greedy = false;

    /// Refuses a hierarchy whose actuators are not these.
    void require_fit(const Hierarchy& hierarchy) const;

    /// Writes a weight for each value of each factor. `allowed` flags them, or is null.
    void weigh(const Hierarchy& hierarchy, const std::uint8_t* allowed,
               std::vector<double>& weights) const;
    /// Draws a position in each factor by such weights.
    void draw(const std::vector<double>& weights, Random& random, Value* positions) const;

    /// Returns the mean continuous action of the goal, or nothing if no cluster is better than any
    /// other.
    std::vector<double> wanted(const Hierarchy& hierarchy) const;
};

}  // namespace meps::experts
