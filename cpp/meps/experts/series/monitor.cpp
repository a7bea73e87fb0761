#include "meps/experts/series/monitor.hpp"

namespace meps::experts::series {
namespace {

constexpr std::size_t longest_view = [] {
    std::size_t longest = 0;
    for (const View& view : views) longest = std::max(longest, view.steps);
    return longest;
}();

/// Means of equal values differ by rounding, which must stay below the resolution.
constexpr double rounding = 1e-11;
/// A series of zeros needs a unit too.
constexpr double smallest_range = 1e-100;

double score_of(double novelty) { return novelty / (novelty + alarming); }

}  // namespace

Channel::Channel() : values_(longest_view), changes_(longest_view) {
    for (const View& view : views) experts_.emplace_back(view.steps);
}

Channel::Finding Channel::take(double value, double now, const Rest& rest, bool& is_novel) {
    changes_.push(std::abs(value - values_[0]));
    values_.push(value);
    Finding found;
    const auto consider = [&](const Finding& each, std::size_t span) {
        is_novel |= each.novelty >= alarming;
        if (each.novelty <= found.novelty || rest.silences(each.novelty, now, span)) return;
        if (found.novelty < alarming) found = each;
        found.novelty = each.novelty;
    };
    double least_range = std::max(smallest_range, rounding * std::abs(value));
    for (std::size_t i = 0; i < views.size(); ++i) {
        const auto [steps, of_changes] = views[i];
        const Recent& source = of_changes ? changes_ : values_;
        const double input = std::isnan(value) ? gap : source.mean(0, steps);
        const auto [level, sequence] =
            experts_[i].take(input, source.doubt(steps), least_range, now);
        consider({level, i, Alarm::Cause::level}, steps);
        consider({sequence, i, Alarm::Cause::sequence}, sequence_length * steps);
        if (i == 0) least_range = std::max(least_range, least_share * experts_[0].range());
    }
    return found;
}

void Channel::exchange(Archive& archive) {
    values_.exchange(archive);
    changes_.exchange(archive);
    for (LevelExpert& expert : experts_) expert.exchange(archive);
}

Monitor::Monitor(std::size_t channels, bool forecasts)
    : channels_(channels),
      strays_(channels),
      forecasters_(forecasts ? channels : 0),
      combinations_(channels, most_sequences, 1),
      rests_(channels + 1),
      ranges_(channels) {
    if (channels == 0) refuse("a series needs a channel");
}

double Monitor::step(const double* given, std::vector<Alarm>& alarms) {
    values_.assign(given, given + channels());
    double* values = values_.data();
    const auto now = static_cast<double>(steps_);
    double greatest = 0;
    bool is_explained = false;
    for (std::size_t c = 0; c < channels(); ++c) {
        greatest = std::max(greatest, judge_far(c, values[c], alarms));
        if (!forecasters_.empty()) forecasters_[c].take(values[c], now);
        const auto [novelty, view, cause] =
            channels_[c].take(values[c], now, rests_[c], is_explained);
        greatest = std::max(greatest, novelty);
        if (novelty < alarming) continue;
        rests_[c] = {now, novelty};
        LevelExpert& expert = channels_[c].expert(view);
        alarms.push_back({steps_, c, views[view], cause, score_of(novelty), expert.input(),
                          expert.expected(now)});
    }
    if (channels() > 1)
        greatest = std::max(greatest, judge_combination(values, is_explained, alarms));
    ++steps_;
    return score_of(greatest);
}

double Monitor::judge_far(std::size_t channel, double& value, std::vector<Alarm>& alarms) {
    const auto far = strays_[channel].judge(value, levels(channel).column(0));
    if (!far) return 0;
    const auto now = static_cast<double>(steps_);
    const double novelty = rests_[channel].silences(far->novelty, now) ? 0 : far->novelty;
    if (novelty >= alarming) {
        LevelExpert::Sequence expected;
        expected.fill(gap);
        expected.back() = far->nearest;
        alarms.push_back(
            {steps_, channel, views[0], Alarm::Cause::level, score_of(novelty), value, expected});
    }
    // The Experts would report once more what they are about to learn.
    if (novelty >= alarming || !far->is_stray) rests_[channel] = {now, 1};
    if (far->is_stray) value = gap;
    return novelty;
}

double Monitor::judge_combination(const double* values, bool is_explained,
                                  std::vector<Alarm>& alarms) {
    if (std::any_of(values, values + channels(), [](double v) { return std::isnan(v); })) return 0;
    const auto now = static_cast<double>(steps_);
    for (std::size_t c = 0; c < channels(); ++c) ranges_[c] = channels_[c].expert(0).range();
    const double novelty = mean_weight * combinations_.take(values, ranges_.data(), 1, now);
    const auto silences = [&](const Rest& each) { return each.silences(novelty, now); };
    if (is_explained || std::any_of(rests_.begin(), rests_.end(), silences)) return 0;
    if (novelty < alarming) return novelty;

    rests_.back() = {now, novelty};
    const std::size_t known = combinations_.likeliest(values, ranges_.data(), channels(), now);
    const auto expected = [&](std::size_t c) { return combinations_.centres().column(c)[known]; };
    const auto deviation = [&](std::size_t c) {
        return std::abs(values[c] - expected(c)) / ranges_[c];
    };
    std::size_t worst = 0;
    for (std::size_t c = 1; c < channels(); ++c)
        if (deviation(c) > deviation(worst)) worst = c;
    LevelExpert::Sequence sequence;
    sequence.fill(gap);
    sequence.back() = expected(worst);
    alarms.push_back({steps_, worst, views[0], Alarm::Cause::combination, score_of(novelty),
                      values[worst], sequence});
    return novelty;
}

void Monitor::expect(double* values) const {
    for (const Forecaster& each : forecasters_) *values++ = each.forecast(0);
}

std::vector<double> Monitor::forecast(std::size_t steps, const Checkpoint& checkpoint) const {
    std::vector<double> values(steps * channels(), gap);
    for (std::size_t c = 0; c < forecasters_.size(); ++c) {
        Forecaster twin = forecasters_[c];
        for (std::size_t t = 0; t < steps; ++t) {
            values[t * channels() + c] = twin.forecast(t % horizon);
            if ((t + 1) % horizon != 0) continue;
            if (checkpoint) checkpoint();
            for (std::size_t made = t + 1 - horizon; made <= t; ++made)
                twin.assume(values[made * channels() + c]);
        }
    }
    return values;
}

void Monitor::exchange(Archive& archive) {
    for (Channel& channel : channels_) channel.exchange(archive);
    for (Strays& each : strays_) each.exchange(archive);
    for (Forecaster& forecaster : forecasters_) forecaster.exchange(archive);
    combinations_.exchange(archive);
    for (Rest& each : rests_) {
        archive.number("rests", each.step);
        archive.number("rests", each.novelty);
    }
    archive.number("steps", steps_);
}

}  // namespace meps::experts::series
