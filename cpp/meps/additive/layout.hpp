// Which tails an additive memory has.
#pragma once

#include "meps/util/archive.hpp"

namespace meps::additive {

/// One number of an observation.
struct Observable {
    /// An integer has the values start .. start + size - 1. A real number has the size 0.
    Value start, size;
    /// Whether neighbouring values are likely to mean much the same. Names are not.
    bool is_ordered;
    /// Whether it may be infinite.
    bool is_unbounded = false;
};

inline constexpr std::size_t max_observables = 2048;
inline constexpr std::size_t max_grids = 256, max_lookups = 256, max_listed = 1 << 16;
/// Of one grid.
inline constexpr std::size_t max_cells = 1 << 16;
/// The distinct ones of an observable, in all grids.
inline constexpr std::size_t max_cuts = 63;

/// An observable in bins. A value that equals a cut lies above it.
struct Axis {
    std::uint32_t observable;
    std::vector<double> cuts;
};

/// Has a tail for each combination of its axes' bins. With no axis, that is the empty tail.
using Grid = std::vector<Axis>;
/// Has a tail for each combination of these observables' values, from when it is first seen.
using Lookup = std::vector<std::uint32_t>;

/// A clip: the observable lies in [low, high) and is not `excluded`, or equals both bounds.
struct Condition {
    std::uint32_t observable;
    double low, high, excluded = INFINITY;

    bool holds(double value) const {
        return (value >= low) & ((value < high) | (value == low)) & (value != excluded);
    }
};
/// A tail that stands alone.
using Listed = std::vector<Condition>;

void require_known(const Listed& tail, std::size_t observables);

inline bool is_excited(const Listed& tail, const double* observation) {
    bool holds = true;
    for (const Condition& each : tail) holds &= each.holds(observation[each.observable]);
    return holds;
}

/// An observation excites one tail of each grid and lookup, and any of the listed ones. Each of
/// these is a family.
struct Layout {
    std::vector<Grid> grids;
    std::vector<Lookup> lookups;
    /// For each grid, then each lookup and each listed tail, its share of an update. They add to 1.
    std::vector<float> shares;
    std::vector<Listed> listed{};

    std::size_t families() const { return shares.size(); }
    void exchange(Archive& archive, std::size_t observables);
};

}  // namespace meps::additive
