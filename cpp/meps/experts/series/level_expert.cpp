#include "meps/experts/series/level_expert.hpp"

namespace meps::experts::series {
namespace {

bool has_gap(const LevelExpert::Sequence& sequence) {
    return std::any_of(sequence.begin(), sequence.end(), [](double v) { return std::isnan(v); });
}

LevelExpert::Sequence filled(double value) {
    LevelExpert::Sequence all;
    all.fill(value);
    return all;
}

}  // namespace

void LevelExpert::measure_range(double least_range) {
    double low = input_, high = input_;
    for (const double level : levels().column(0)) {
        low = std::min(low, level);
        high = std::max(high, level);
    }
    range_ = std::max(high - low, least_range);
}

LevelExpert::Novelty LevelExpert::take(double input, double doubt, double least_range, double now) {
    input_ = input;
    doubts_.push(doubt);
    if (std::isnan(input)) {
        winners_.push(gap);
        return {};
    }
    measure_range(least_range);
    const double level = levels_.take(&input, &range_, range_, now) - doubt / range_;
    Novelty novelty{steps_ > 1 ? mean_weight * level : level};
    winners_.push(levels().column(0)[levels_.winner()]);
    const Sequence latest = sequence();
    if (has_gap(latest)) return novelty;
    for (std::size_t i = 1; i < sequence_length; ++i) doubt = std::max(doubt, doubts_[i * steps_]);
    const double distance = sequences_.take(latest.data(), filled(range_).data(), range_, now);
    novelty.sequence = sequence_weight * (distance - doubt / range_);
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
    doubts_.exchange(archive);
}

}  // namespace meps::experts::series
