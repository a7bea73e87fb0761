// The nearest-centre search and the other vector kernels. Every instruction set adds in the same
// order, and so gives the same bits.
#pragma once

#include "meps/experts/points.hpp"
#include "meps/experts/settings.hpp"

namespace meps::experts {

/// All points below are rows of `Points`, with their padding.
double squared_distance(const float* one, const float* other, std::size_t stride);

/// A distance from its square, rounded up far enough to cover the kernel's rounding.
inline float at_most(double squared) {
    return std::sqrt(static_cast<float>(squared)) * 1.0001f + 1e-17f;
}

struct Match {
    Cluster cluster = none;
    /// The squared distance.
    double error = 0;
};

/// Returns the nearest centre, the first of equals, exactly as measuring all of them would.
///
/// `bounds` has a lower bound on the distance to each centre but the `guess`, and spares those that
/// it rules out (Elkan, 2003). It is tightened in place, and holds infinity for the winner.
Match nearest(const Points& centres, const float* point, Cluster guess, float* bounds);

/// Keeps bounds true after each centre has moved by at most `moves`. Returns the lowest.
float loosen(float* bounds, const float* moves, std::size_t stride);

/// Keeps bounds true after their point has moved by at most `step`.
void loosen(float* bounds, float step, std::size_t stride);

struct Weighted {
    const float* point;
    float weight;
};

/// Moves `centre` by the fraction `rate` towards the mean of the points. Returns how far at most,
/// or 0 if it stayed. `scratch` is one more row.
float pull(float* centre, const Weighted* points, std::size_t count, double rate, float* scratch,
           std::size_t stride);

/// Whether all values lie between the two, and none is NaN.
bool all_between(const float* values, std::size_t count, float low, float high);

}  // namespace meps::experts
