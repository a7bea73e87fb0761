// How far an input lies from all that has been learned, beyond what is usual.
#pragma once

#include "meps/experts/series/centres.hpp"
#include "meps/experts/series/recent.hpp"

namespace meps::experts::series {

/// A table of inputs that judges each new one, and then learns it.
class NoveltyTable {
  public:
    /// An input is made of the latest `span` steps. Inputs that overlap it are no evidence that it
    /// is known, or a slow drift would vouch for itself.
    NoveltyTable(std::size_t width, std::size_t capacity, std::size_t span)
        : span_(span), centres_(width, capacity), distances_(span + 1) {}

    const Centres& centres() const { return centres_; }

    /// Returns the novelty, from 0, as a share of the `ranges`. There is one for each axis.
    /// Recent distances are remembered as multiples of `unit`, so that they shrink as that grows.
    double take(const double* input, const double* ranges, double unit, double now);
    /// The centre that won the latest input.
    std::size_t winner() const { return winner_; }
    /// Returns the commonest of the earlier centres that are about nearest on the first `axes`.
    /// There is one whenever take() has just returned more than 0.
    std::size_t likeliest(const double* input, const double* ranges, std::size_t axes, double now);

    void exchange(Archive& archive);

  private:
    bool is_earlier(std::size_t centre, double now) const {
        return centres_.births()[centre] + static_cast<double>(span_) <= now;
    }
    /// The least of the squared distances to earlier centres, or infinity.
    double least_earlier(const std::vector<double>& squares, double now) const;

    std::size_t span_, winner_ = 0;
    Centres centres_;
    Recent distances_;
    double usual_ = 0, inputs_ = 0;
};

}  // namespace meps::experts::series
