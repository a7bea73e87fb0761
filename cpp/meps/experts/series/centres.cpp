#include "meps/experts/series/centres.hpp"

namespace meps::experts::series {

const std::vector<double>& Centres::measure(const double* input, const double* units,
                                            std::size_t axes) {
    distances_.assign(size(), 0);
    double* sums = distances_.data();
    for (std::size_t axis = 0; axis < axes; ++axis) {
        const double *column = columns_[axis].data(), value = input[axis], scale = 1 / units[axis];
        for (std::size_t k = 0, count = size(); k < count; ++k) {
            const double difference = (column[k] - value) * scale;
            sums[k] += difference * difference;
        }
    }
    return distances_;
}

std::size_t Centres::found(const double* input, double now) {
    const std::size_t centre = is_full() ? least(wins_) : size();
    const auto put = [&](std::vector<double>& values, double value) {
        (centre < values.size() ? values[centre] : values.emplace_back()) = value;
    };
    for (std::size_t axis = 0; axis < width(); ++axis) put(columns_[axis], input[axis]);
    put(counts_, 1);
    put(births_, now);
    put(wins_, now);
    return centre;
}

void Centres::pull(std::size_t centre, const double* input, double rate) {
    for (std::size_t axis = 0; axis < width(); ++axis)
        columns_[axis][centre] += rate * (input[axis] - columns_[axis][centre]);
}

void Centres::forget_before(double step) {
    const auto sift = [&](std::vector<double>& values) {
        std::size_t kept = 0;
        for (std::size_t k = 0; k < wins_.size(); ++k)
            if (wins_[k] >= step) values[kept++] = values[k];
        values.resize(kept);
    };
    for (std::vector<double>& column : columns_) sift(column);
    sift(counts_);
    sift(births_);
    sift(wins_);
}

void Centres::exchange(Archive& archive) {
    const std::size_t count = archive.count("centre_counts", size(), capacity_);
    for (std::vector<double>& column : columns_) archive.vector("centres", column, count, {});
    for (std::vector<double>* values : {&counts_, &births_, &wins_})
        archive.vector("uses", *values, count, {0, 1e18});
}

}  // namespace meps::experts::series
