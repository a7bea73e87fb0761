// Clusters that are founded as they are needed, for a stream whose range is not known beforehand.
#pragma once

#include "meps/util/archive.hpp"

namespace meps::experts::series {

class Centres {
  public:
    Centres(std::size_t width, std::size_t capacity) : capacity_(capacity), columns_(width) {}

    std::size_t size() const { return counts_.size(); }
    std::size_t width() const { return columns_.size(); }
    bool is_full() const { return size() == capacity_; }
    /// One coordinate of every centre.
    const std::vector<double>& column(std::size_t axis) const { return columns_[axis]; }
    /// How many inputs each has won, and the step of the first.
    const std::vector<double>& counts() const { return counts_; }
    const std::vector<double>& births() const { return births_; }

    /// Returns each centre's sum of squared differences on the first `axes`, each in its unit.
    /// Valid until the next call.
    const std::vector<double>& measure(const double* input, const double* units, std::size_t axes);

    /// Puts a centre on the input, and returns its number. If there is no room, it replaces the one
    /// that has been idle longest.
    std::size_t found(const double* input, double now);
    void win(std::size_t centre, double now) {
        ++counts_[centre];
        wins_[centre] = now;
    }
    void pull(std::size_t centre, const double* input, double rate);
    /// Drops those whose last win was before this step, and keeps the order of the others.
    void forget_before(double step);

    void exchange(Archive& archive);

  private:
    std::size_t capacity_;
    /// By axis, so that one vector instruction measures several centres.
    std::vector<std::vector<double>> columns_;
    std::vector<double> counts_, births_, wins_, distances_;
};

/// The position of the first of the smallest.
inline std::size_t least(const std::vector<double>& values) {
    std::size_t best = 0;
    double smallest = std::numeric_limits<double>::infinity();
    for (std::size_t i = 0; i < values.size(); ++i)
        if (values[i] < smallest) smallest = values[best = i];
    return best;
}

}  // namespace meps::experts::series
