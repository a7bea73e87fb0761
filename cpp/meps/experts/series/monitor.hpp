// Scores each step of a series by how little it resembles what came before.
#pragma once

#include "meps/experts/series/forecaster.hpp"
#include "meps/experts/series/level_expert.hpp"
#include "meps/experts/series/strays.hpp"

namespace meps::experts::series {

struct Alarm {
    enum class Cause { level, sequence, combination };

    std::uint64_t step;
    std::size_t channel;
    View view;
    Cause cause;
    double score, observed;
    /// The known sequence that began most like the observed one, or only its end after gaps.
    LevelExpert::Sequence expected;
};

/// Keeps one incident from raising an alarm at each of its steps.
struct Rest {
    /// Of the latest alarm.
    double step = 0, novelty = 0;

    /// `span` is the number of steps in which the novelty was found.
    bool silences(double found, double now, std::size_t span = 1) const {
        return now <= step + std::max(rest_steps, static_cast<double>(span)) &&
               found < escalation * novelty;
    }
};

/// The Experts that judge one channel.
class Channel {
  public:
    /// The greatest novelty of a step, and the simplest view that would raise an alarm by itself.
    struct Finding {
        double novelty = 0;
        std::size_t view = 0;
        Alarm::Cause cause = Alarm::Cause::level;
    };

    Channel();
    /// Leaves out what the `rest` silences, but sets `is_novel` for any novelty that is alarming.
    Finding take(double value, double now, const Rest& rest, bool& is_novel);
    LevelExpert& expert(std::size_t view) { return experts_[view]; }
    void exchange(Archive& archive);

  private:
    Recent values_, changes_;
    std::vector<LevelExpert> experts_;
};

class Monitor {
  public:
    /// Without `forecasts`, it only scores.
    Monitor(std::size_t channels, bool forecasts);

    std::size_t channels() const { return channels_.size(); }
    std::uint64_t steps() const { return steps_; }
    /// The clusters of a channel's single values.
    const Centres& levels(std::size_t channel) { return channels_.at(channel).expert(0).levels(); }

    /// Takes a value or a gap for each channel, none beyond `largest_value`. Returns the score, and
    /// appends an alarm for each channel that raises one.
    double step(const double* values, std::vector<Alarm>& alarms);
    /// Writes each channel's forecast of the next step.
    void expect(double* values) const;
    /// By step and channel. Beyond the horizon, a copy takes its own forecasts for values.
    std::vector<double> forecast(std::size_t steps, const Checkpoint& checkpoint = {}) const;

    void exchange(Archive& archive);

  private:
    /// Returns the novelty of a far value, and makes it a gap if it is a stray.
    double judge_far(std::size_t channel, double& value, std::vector<Alarm>& alarms);
    double judge_combination(const double* values, bool is_explained, std::vector<Alarm>& alarms);

    std::vector<Channel> channels_;
    std::vector<Strays> strays_;
    std::vector<Forecaster> forecasters_;
    /// Of the channels' values at one step.
    NoveltyTable combinations_;
    /// For each channel, and last for the combinations.
    std::vector<Rest> rests_;
    /// Of each channel at the present step, the values without the strays.
    std::vector<double> ranges_, values_;
    std::uint64_t steps_ = 0;
};

}  // namespace meps::experts::series
