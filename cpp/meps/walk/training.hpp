// Trains one agent, or an ensemble, on a task.
#pragma once

#include "meps/run/population.hpp"
#include "meps/run/training.hpp"
#include "meps/walk/history.hpp"

namespace meps {

/// Has a run add a leaf to the agent's history at the end of each interval.
struct HistoryRecording {
    History& history;
    Interval& interval;
};

/// Trains `agent` on `task`, which the caller has reset, from no glow. An episode that the plan
/// cuts short counts as truncated. `progress` counts steps if the plan limits them, and else
/// episodes.
Record train(Agent& agent, Task& task, const Plan& plan, const Progress& progress = {},
             const HistoryRecording* recording = nullptr);

/// Trains `size` copies of `agent`, as run_ensemble() describes.
Record train_ensemble(const Agent& agent, const Task& task, const Plan& plan, std::size_t size,
                      std::uint64_t seed, std::size_t threads, const Progress& progress = {});

/// For train_population(). Where players share the agent, each gives the number of its episode.
std::unique_ptr<Seat> seat_for(Agent& agent, const Task& task, bool uses_mask,
                               std::optional<std::size_t> episode);

}  // namespace meps
