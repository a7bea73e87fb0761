#include "meps/experts/series/level_expert.hpp"

namespace meps::experts::series {
namespace {

/// Means of equal values differ by rounding, which must not pass for the whole range.
constexpr double rounding = 1e-13;
/// A series of zeros needs a unit too.
constexpr double least_range = 1e-100;

bool has_gap(const LevelExpert::Sequence& sequence) {
    return std::any_of(sequence.begin(), sequence.end(), [](double v) { return std::isnan(v); });
}

LevelExpert::Sequence filled(double value) {
    LevelExpert::Sequence all;
    all.fill(value);
    return all;
}

}  // namespace

void LevelExpert::measure_range(double magnitude) {
    double low = input_, high = input_;
    for (const double level : levels().column(0)) {
        low = std::min(low, level);
        high = std::max(high, level);
    }
    range_ = std::max({high - low, rounding / resolution * std::max({high, -low, magnitude}), least_range});
}

LevelExpert::Novelty LevelExpert::take(double input, double magnitude, double now) {
    input_ = input;
    if (std::isnan(input)) {
        winners_.push(gap);
        return {};
    }
    measure_range(magnitude);
    Novelty novelty{levels_.take(&input, &range_, range_, now)};
    if (steps_ > 1) novelty.level *= mean_weight;
    winners_.push(levels().column(0)[levels_.winner()]);
    if (const Sequence latest = sequence(); !has_gap(latest))
        novelty.sequence = sequence_weight * sequences_.take(latest.data(), filled(range_).data(), range_, now);
    return novelty;
}

LevelExpert::Sequence LevelExpert::sequence() const {
    Sequence latest;
    for (std::size_t i = 0; i < sequence_length; ++i)
        latest[i] = winners_[(sequence_length - 1 - i) * steps_];
    return latest;
}

LevelExpert::Sequence LevelExpert::expected(double now) {
    const Sequence latest = sequence();
    Sequence known = filled(gap);
    if (has_gap(latest)) {
        known.back() = levels().column(0)[levels_.likeliest(&input_, &range_, 1, now)];
        return known;
    }
    const std::size_t row =
        sequences_.likeliest(latest.data(), filled(range_).data(), sequence_length - 1, now);
    for (std::size_t i = 0; i < sequence_length; ++i)
        known[i] = sequences_.centres().column(i)[row];
    return known;
}

void LevelExpert::exchange(Archive& archive) {
    levels_.exchange(archive);
    sequences_.exchange(archive);
    winners_.exchange(archive);
}

}  // namespace meps::experts::series
