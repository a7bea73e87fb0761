// Forecasts one channel from what has followed similar windows of it.
#pragma once

#include <optional>

#include "meps/experts/series/centres.hpp"
#include "meps/experts/series/recent.hpp"
#include "meps/experts/series/tuning.hpp"

namespace meps::experts::series {

/// By steps ahead, from 1.
using Forecast = std::array<double, horizon>;

/// Clusters the latest window, and keeps for each cluster the mean of what followed.
class WindowExpert {
  public:
    explicit WindowExpert(std::size_t steps)
        : steps_(steps), centres_(window_length, most_windows), winners_(horizon) {}

    /// Learns that the latest of the `values` has followed the windows before it.
    void learn_outcome(const Recent& values);
    /// Finds the winner for the latest window, and learns that window if a step is given.
    void look(const Recent& values, std::optional<double> now);
    /// Writes what has followed the winner: as levels, and as changes from the `last` value.
    void forecast(double last, Forecast& levels, Forecast& changes) const;

    void exchange(Archive& archive);

  private:
    std::size_t steps_;
    Centres centres_;
    Recent winners_;
    /// The mean squared distance to the winner.
    double error_ = 0;
    /// By cluster and steps ahead.
    std::vector<double> cases_, levels_, changes_;
};

/// Mixes the Experts' forecasts and the last value, by how well each has done so many steps ahead.
class Forecaster {
  public:
    Forecaster();

    /// A gap is filled with its forecast, and teaches nothing.
    void take(double value, double now);
    /// Goes on as if this value had come, without learning.
    void assume(double value);
    /// The value that should come `ahead` steps after the next. Before any
    /// value, it is a gap.
    double forecast(std::size_t ahead) const;

    void exchange(Archive& archive);

  private:
    static constexpr std::size_t candidates = 1 + 2 * window_steps.size();

    void judge(double value);
    void look_ahead(std::optional<double> now);
    std::size_t slot(std::uint64_t step, std::size_t candidate) const {
        return step % horizon * candidates + candidate;
    }

    Recent values_{std::max(window_length * window_steps.back(), horizon + 1)};
    std::vector<WindowExpert> experts_;
    /// The candidates' forecasts at each of the latest steps.
    std::vector<Forecast> made_{horizon * candidates};
    /// Their fading sums of squared errors.
    std::array<Forecast, candidates> errors_{};
    std::uint64_t steps_ = 0;
};

}  // namespace meps::experts::series
