// Lets a hierarchy with discrete actions play a task.
#pragma once

#include "meps/experts/actuators.hpp"
#include "meps/run/training.hpp"

namespace meps::experts {

/// What an agent is, beside its hierarchy.
struct Actor {
    Actuators actuators;
    bool learns;
    Random random;

    /// The latest observation and action of the open episode. With none open, the first is empty
    /// and the second all 0.
    std::vector<float> seen;
    std::vector<double> acted;
    /// Earned since that action.
    double reward = 0;
    /// The mask under which it was chosen, if there was one.
    std::vector<std::uint8_t> allowed{};
};

/// The Experts see the task's integers one-hot, and then its real numbers. The caller has reset it.
Record train(Hierarchy& hierarchy, Actor& actor, Task& task, const Plan& plan,
             const Progress& progress = {});
Record train_ensemble(const Hierarchy& hierarchy, const Actor& actor, const Task& task,
                      const Plan& plan, std::size_t size, std::uint64_t seed, std::size_t threads,
                      const Progress& progress = {});

}  // namespace meps::experts
