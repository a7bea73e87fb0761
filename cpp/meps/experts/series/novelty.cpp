#include "meps/experts/series/novelty.hpp"

#include "meps/experts/series/tuning.hpp"

namespace meps::experts::series {
namespace {

/// Looking for idle centres at every step would cost as much as the search.
constexpr double forgetting_period = 100;

}  // namespace

double NoveltyTable::least_earlier(const std::vector<double>& squares, double now) const {
    double nearest = std::numeric_limits<double>::infinity();
    for (std::size_t k = 0; k < squares.size(); ++k)
        if (squares[k] < nearest && is_earlier(k, now)) nearest = squares[k];
    return nearest;
}

double NoveltyTable::take(const double* input, const double* ranges, double unit, double now) {
    if (std::fmod(++inputs_, forgetting_period) == 0) centres_.forget_before(now - memory_span);
    const std::vector<double>& squares = centres_.measure(input, ranges, centres_.width());
    const auto width = static_cast<double>(centres_.width());
    winner_ = least(squares);
    const bool is_settled = !squares.empty() && is_earlier(winner_, now);
    const double nearest = is_settled ? squares[winner_] : least_earlier(squares, now);
    const double distance = std::isinf(nearest) ? 0 : std::sqrt(nearest / width);

    if (squares.empty() || squares[winner_] > width * resolution * resolution) {
        winner_ = centres_.found(input, now);
    } else {
        centres_.win(winner_, now);
    }
    distances_.push(distance * unit);
    const double fading = std::exp2(-1 / std::min(half_life, youth * inputs_));
    usual_ = std::fmax(usual_ * fading, distances_[span_]);
    if (inputs_ <= warm_up + 2 * static_cast<double>(span_ - 1)) return 0;
    // Single values soon fill their line, so among them any distance is news.
    if (span_ == 1 && width == 1) return distance;
    return std::max(distance - tolerance * usual_ / unit, 0.0);
}

std::size_t NoveltyTable::likeliest(const double* input, const double* ranges, std::size_t axes,
                                    double now) {
    const std::vector<double>& squares = centres_.measure(input, ranges, axes);
    const double reach = std::sqrt(least_earlier(squares, now)) + 2 * resolution;
    std::size_t best = winner_;
    double most = 0;
    for (std::size_t k = 0; k < squares.size(); ++k)
        if (is_earlier(k, now) && squares[k] <= reach * reach && centres_.counts()[k] > most)
            most = centres_.counts()[best = k];
    return best;
}

void NoveltyTable::exchange(Archive& archive) {
    centres_.exchange(archive);
    distances_.exchange(archive);
    archive.number("usual", usual_);
    archive.number("inputs", inputs_, {0, 1e18});
}

}  // namespace meps::experts::series
