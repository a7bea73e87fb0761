// Trains a value agent on a task, without leaving C++.
#pragma once

#include "meps/additive/value_agent.hpp"
#include "meps/run/population.hpp"
#include "meps/run/training.hpp"

namespace meps::additive {

/// What an agent has seen, step by step: the numbers of the observations, and any masks.
struct Trace {
    std::vector<double> numbers;
    std::vector<std::uint8_t> masks;
};

/// The task's integers and real numbers are the observables of either kind, in turn. add_leaf() is
/// called at the end of each interval, if there is one.
Record train(ValueAgent& agent, Task& task, const Plan& plan, const Progress& progress = {},
             Interval* interval = nullptr, const std::function<void()>& add_leaf = {},
             Trace* trace = nullptr);

Record train_ensemble(const ValueAgent& agent, const Task& task, const Plan& plan, std::size_t size,
                      std::uint64_t seed, std::size_t threads, const Progress& progress = {});

/// For train_population(). Where players share the agent, each gives the number of its episode.
std::unique_ptr<Seat> seat_for(ValueAgent& agent, const Task& task, bool uses_mask,
                               std::optional<std::size_t> episode);

}  // namespace meps::additive
