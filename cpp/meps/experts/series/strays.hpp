// Sets aside rare values far outside a channel's range, such as a sensor's error code. Learning
// one would widen the range so much that no ordinary fault would be noticed after it.
#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "meps/experts/series/tuning.hpp"
#include "meps/util/archive.hpp"

namespace meps::experts::series {

class Strays {
  public:
    /// Of a value that lies far outside the range.
    struct Verdict {
        /// If not, the far values have become too common or varied, and this one is to be learned.
        bool is_stray;
        /// The nearest level, and the value's distance from it or from the latest far value, as a
        /// share of the range that would hold them all.
        double nearest, novelty;
    };

    /// `levels` are the clusters of the channel's single values, before they take this one.
    std::optional<Verdict> judge(double value, const std::vector<double>& levels) {
        if (std::isnan(value)) return {};
        ++values_;
        const bool follows_far = std::exchange(is_far_, 0) != 0;
        if (levels.size() < 2) return {};
        const auto [low, high] = std::minmax_element(levels.begin(), levels.end());
        const double nearest = std::clamp(value, *low, *high), away = std::abs(value - nearest);
        if (away <= stray_distance * (*high - *low)) return {};

        const double from_latest = count_ == 0 ? away : std::min(away, std::abs(value - latest_));
        // Far values that follow each other and differ are a new regime.
        const bool moves = follows_far && value != latest_;
        ++count_;
        latest_ = value;
        is_far_ = 1;
        const double novelty = values_ > warm_up ? from_latest / (*high - *low + away) : 0;
        return Verdict{!moves && count_ <= stray_share * values_, nearest, novelty};
    }

    void exchange(Archive& archive) {
        archive.number("strays", latest_);
        for (double* each : {&values_, &count_, &is_far_})
            archive.number("stray_counts", *each, {0, 1e18});
    }

  private:
    double values_ = 0;
    /// The number of far values, the latest of them, and 1 if no other value has come since.
    double count_ = 0, latest_ = 0, is_far_ = 0;
};

}  // namespace meps::experts::series
