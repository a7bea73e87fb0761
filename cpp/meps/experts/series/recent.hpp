// The latest values of a series, with its gaps.
#pragma once

#include <cmath>

#include "meps/util/archive.hpp"

namespace meps::experts::series {

inline constexpr double gap = std::numeric_limits<double>::quiet_NaN();

/// Before its start, a series is one long gap.
class Recent {
  public:
    explicit Recent(std::size_t size) : size_(size), values_(2 * size, gap) {}

    void push(double value) {
        // Each value is kept twice, so that the latest ones always lie in a row.
        first_ = (first_ == 0 ? size_ : first_) - 1;
        values_[first_] = values_[first_ + size_] = value;
    }
    /// The latest value has the age 0.
    double operator[](std::size_t age) const { return values_[first_ + age]; }

    /// Of `count` values from an age backwards. It is a gap if over a quarter of them are.
    double mean(std::size_t age, std::size_t count) const {
        double sum = 0;
        std::size_t present = 0;
        for (std::size_t i = age; i < age + count; ++i) {
            if (std::isnan((*this)[i])) continue;
            sum += (*this)[i];
            ++present;
        }
        return 4 * present >= 3 * count ? sum / static_cast<double>(present) : gap;
    }

    /// How far that mean would move if its gaps lay at one end of the values around them.
    double doubt(std::size_t count) const {
        double low = std::numeric_limits<double>::infinity(), high = -low, gaps = 0;
        for (std::size_t i = 0; i < count; ++i) {
            // A comparison with a gap is false, so these pass over it.
            low = std::min(low, (*this)[i]);
            high = std::max(high, (*this)[i]);
            gaps += std::isnan((*this)[i]);
        }
        return low < high ? (high - low) * gaps / static_cast<double>(count) : 0;
    }

    void exchange(Archive& archive) {
        // An archive holds no NaN.
        constexpr double stored_gap = std::numeric_limits<double>::max();
        std::vector<double> stored;
        for (std::size_t age = size_; age-- > 0;)
            stored.push_back(std::isnan((*this)[age]) ? stored_gap : (*this)[age]);
        archive.vector("recent", stored, size_, {-stored_gap, stored_gap});
        for (const double value : stored) push(value == stored_gap ? gap : value);
    }

  private:
    std::size_t size_, first_ = 0;
    std::vector<double> values_;
};

}  // namespace meps::experts::series
