#include "meps/experts/series/forecaster.hpp"

namespace meps::experts::series {
namespace {

/// A window founds a cluster if its squared distance is so many times the usual one.
constexpr double worth_a_free_centre = 1.5, worth_a_used_centre = 6;

}  // namespace

void WindowExpert::learn_outcome(const Recent& values) {
    for (std::size_t ahead = 0; ahead < horizon; ++ahead) {
        if (std::isnan(winners_[ahead])) continue;
        const std::size_t at = static_cast<std::size_t>(winners_[ahead]) * horizon + ahead;
        const double rate = 1 / (cases_[at] = std::min(cases_[at] + 1, cases_kept));
        levels_[at] += rate * (values[0] - levels_[at]);
        changes_[at] += rate * (values[0] - values[ahead + 1] - changes_[at]);
    }
}

void WindowExpert::look(const Recent& values, std::optional<double> now) {
    if (std::isnan(values[window_length * steps_ - 1])) return winners_.push(gap);
    std::array<double, window_length> window, units;
    for (std::size_t i = 0; i < window_length; ++i) window[i] = values.mean(i * steps_, steps_);
    units.fill(1);
    const std::vector<double>& squares =
        centres_.measure(window.data(), units.data(), window_length);
    std::size_t winner = least(squares);
    if (!now) return winners_.push(squares.empty() ? gap : static_cast<double>(winner));
    const double error = squares.empty() ? 0 : squares[winner];
    const double worth = centres_.is_full() ? worth_a_used_centre : worth_a_free_centre;
    if (squares.empty() || error > worth * error_) {
        winner = centres_.found(window.data(), *now);
        for (std::vector<double>* each : {&cases_, &levels_, &changes_}) {
            each->resize(centres_.size() * horizon);
            std::fill_n(&(*each)[winner * horizon], horizon, 0.0);
        }
    } else {
        centres_.win(winner, *now);
        centres_.pull(winner, window.data(), 1 / std::min(centres_.counts()[winner], cases_kept));
    }
    error_ += (error - error_) / cases_kept;
    winners_.push(static_cast<double>(winner));
}

void WindowExpert::forecast(double last, Forecast& levels, Forecast& changes) const {
    levels.fill(last);
    changes.fill(last);
    if (std::isnan(winners_[0])) return;
    const std::size_t first = static_cast<std::size_t>(winners_[0]) * horizon;
    for (std::size_t ahead = 0; ahead < horizon; ++ahead) {
        if (cases_[first + ahead] > 0) levels[ahead] = levels_[first + ahead];
        changes[ahead] += changes_[first + ahead];
    }
}

void WindowExpert::exchange(Archive& archive) {
    centres_.exchange(archive);
    winners_.exchange(archive);
    for (std::size_t age = 0; age < horizon; ++age)
        if (winners_[age] < 0 || winners_[age] >= static_cast<double>(centres_.size()))
            refuse("a window's winner is no cluster");
    archive.number("window_errors", error_);
    for (std::vector<double>* each : {&cases_, &levels_, &changes_})
        archive.vector("outcomes", *each, centres_.size() * horizon, {});
}

Forecaster::Forecaster() {
    for (const std::size_t steps : window_steps) experts_.emplace_back(steps);
}

void Forecaster::judge(double value) {
    for (std::size_t ahead = 0; ahead < std::min<std::uint64_t>(horizon, steps_); ++ahead) {
        const Forecast* made = &made_[slot(steps_ - 1 - ahead, 0)];
        for (std::size_t each = 0; each < candidates; ++each) {
            const double error = made[each][ahead] - value;
            errors_[each][ahead] = errors_[each][ahead] * (1 - 1 / cases_kept) + error * error;
        }
    }
}

void Forecaster::take(double value, double now) {
    if (std::isnan(value)) return assume(forecast(0));
    values_.push(value);
    judge(value);
    for (WindowExpert& expert : experts_) expert.learn_outcome(values_);
    look_ahead(now);
}

void Forecaster::assume(double value) {
    if (std::isnan(value)) return;
    values_.push(std::clamp(value, -largest_value, largest_value));
    look_ahead(std::nullopt);
}

void Forecaster::look_ahead(std::optional<double> now) {
    Forecast* made = &made_[slot(steps_++, 0)];
    made[0].fill(values_[0]);
    for (std::size_t i = 0; i < experts_.size(); ++i) {
        experts_[i].look(values_, now);
        experts_[i].forecast(values_[0], made[1 + 2 * i], made[2 + 2 * i]);
    }
}

double Forecaster::forecast(std::size_t ahead) const {
    if (steps_ == 0) return gap;
    double best = errors_[0][ahead], sum = 0, total = 0;
    for (const Forecast& errors : errors_) best = std::min(best, errors[ahead]);
    for (std::size_t each = 0; each < candidates; ++each) {
        // The fourth power leaves little to a clearly worse one, and averages those that are close.
        const double ratio = errors_[each][ahead] > best ? best / errors_[each][ahead] : 1;
        const double weight = ratio * ratio * ratio * ratio;
        sum += weight * (made_[slot(steps_ - 1, each)][ahead] - values_[0]);
        total += weight;
    }
    return values_[0] + sum / total;
}

void Forecaster::exchange(Archive& archive) {
    values_.exchange(archive);
    for (WindowExpert& expert : experts_) expert.exchange(archive);
    for (Forecast& each : made_) archive.numbers("forecasts", each.data(), horizon, {});
    for (Forecast& each : errors_) archive.numbers("forecast_errors", each.data(), horizon, {});
    archive.number("forecast_steps", steps_);
}

}  // namespace meps::experts::series
