#include "meps/experts/search.hpp"

#include <cstring>

#include "meps/util/instruction_sets.hpp"

namespace meps::experts {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
/// Covers the rounding of one subtraction from a bound.
constexpr float shrink = 1 - 0x1p-21f;
/// Sums pass to double precision after this many terms, so their error does not grow with the size.
constexpr std::size_t block = 2048;

template <std::size_t lanes>
struct Singles {
    typedef float Vector __attribute__((vector_size(lanes * 8), may_alias));
    static constexpr std::size_t width = 2 * lanes, per_line = Points::line / width;
};

/// Measures from one point to `count` others, which share its loads.
template <std::size_t lanes, std::size_t count>
[[gnu::always_inline]] inline void measure(const float* point, const float* const* others,
                                           std::size_t stride, double* squared) {
    using Vector = typename Singles<lanes>::Vector;
    constexpr std::size_t width = Singles<lanes>::width, per_line = Singles<lanes>::per_line;
    for (std::size_t k = 0; k < count; ++k) squared[k] = 0;
    for (std::size_t start = 0; start < stride; start += block) {
        Vector sums[count][per_line] = {};
        const std::size_t end = std::min(start + block, stride);
        for (std::size_t line = start; line < end; line += Points::line) {
#pragma GCC unroll 4
            for (std::size_t part = 0; part < per_line; ++part) {
                const std::size_t at = line + part * width;
                const Vector own = *reinterpret_cast<const Vector*>(point + at);
#pragma GCC unroll 4
                for (std::size_t k = 0; k < count; ++k) {
                    const Vector difference =
                        own - *reinterpret_cast<const Vector*>(others[k] + at);
                    sums[k][part] += difference * difference;
                }
            }
        }
#pragma GCC unroll 4
        for (std::size_t k = 0; k < count; ++k) {
            Singles<2>::Vector quarters[4];
            std::memcpy(quarters, sums[k], sizeof quarters);
            const auto sum = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
            squared[k] += (sum[0] + sum[2]) + (sum[1] + sum[3]);
        }
    }
}

struct Distance {
    template <std::size_t lanes>
    [[gnu::always_inline]] static double run(const float* one, const float* other,
                                             std::size_t stride) {
        double squared;
        measure<lanes, 1>(one, &other, stride, &squared);
        return squared;
    }
};

struct Search {
    static constexpr std::size_t together = 4;

    static float at_least(double squared) {
        return std::sqrt(static_cast<float>(std::min(squared, 1e38))) * 0.9999f - 1e-17f;
    }

    /// Has a bit for each bound of a line that does not rule its centre out.
    [[gnu::always_inline]] static unsigned within(const float* line, float reach) {
        using Bits = decltype(Singles<2>::Vector{} > 0);
        Bits beyond{};
#pragma GCC unroll 4
        for (int quarter = 0; quarter < 4; ++quarter)
            beyond |= (reinterpret_cast<const Singles<2>::Vector*>(line)[quarter] > reach) &
                      (Bits{1, 2, 4, 8} << 4 * quarter);
        std::uint64_t halves[2];
        std::memcpy(halves, &beyond, sizeof halves);
        const std::uint64_t both = halves[0] | halves[1];
        return ~static_cast<unsigned>(both | both >> 32) & 0xffff;
    }

    /// With so little to measure, choosing what to spare would cost more than it saves.
    static constexpr std::size_t few = 8, narrow = 64;

    template <std::size_t lanes>
    [[gnu::always_inline]] static Match among_few(const Points& centres, const float* point,
                                                  float* bounds) {
        Match best{0, std::numeric_limits<double>::infinity()};
        for (std::size_t k = 0; k < centres.size(); ++k) {
            const double squared = Distance::run<lanes>(point, centres[k], centres.stride());
            bounds[k] = at_least(squared);
            best.cluster += (squared < best.error) * (static_cast<Cluster>(k) - best.cluster);
            best.error = std::min(best.error, squared);
        }
        bounds[best.cluster] = infinity;
        return best;
    }

    template <std::size_t lanes>
    [[gnu::always_inline]] static Match run(const Points* centres, const float* point,
                                            Cluster guess, float* bounds) {
        const std::size_t stride = centres->stride();
        const auto clusters = static_cast<Cluster>(centres->size());
        constexpr auto line = static_cast<Cluster>(Points::line);
        if (centres->size() <= few && stride <= narrow)
            return among_few<lanes>(*centres, point, bounds);
        Match best{guess, Distance::run<lanes>(point, (*centres)[guess], stride)};
        float reach = at_most(best.error);
        unsigned open = 0;
        for (Cluster next_line = 0; open || next_line < clusters;) {
            Cluster queue[together];
            std::size_t queued = 0;
            while (queued < together && (open || next_line < clusters)) {
                if (!open) {
                    open = within(bounds + next_line, reach);
                    next_line += line;
                    continue;
                }
                const Cluster next = next_line - line + __builtin_ctz(open);
                open &= open - 1;
                queue[queued] = next;
                queued += !(bounds[next] > reach) & (next != guess) & (next < clusters);
            }

            const float* rows[together];
            double squared[together];
            for (std::size_t i = 0; i < queued; ++i) rows[i] = (*centres)[queue[i]];
            if (queued == together) {
                measure<lanes, together>(point, rows, stride, squared);
            } else {
                for (std::size_t i = 0; i < queued; ++i)
                    measure<lanes, 1>(point, rows + i, stride, squared + i);
            }
            for (std::size_t i = 0; i < queued; ++i) {
                Match other{queue[i], squared[i]};
                if (other.error < best.error ||
                    (other.error == best.error && other.cluster < best.cluster)) {
                    std::swap(other, best);
                    reach = at_most(best.error);
                }
                bounds[other.cluster] = at_least(other.error);
            }
        }
        bounds[best.cluster] = infinity;
        return best;
    }
};

struct CentresMoved {
    template <std::size_t lanes>
    [[gnu::always_inline]] static float run(float* bounds, const float* moves, std::size_t stride) {
        using Vector = typename Singles<lanes>::Vector;
        Vector lowest = Vector{} + infinity;
        for (std::size_t at = 0; at < stride; at += Singles<lanes>::width) {
            Vector& bound = *reinterpret_cast<Vector*>(bounds + at);
            bound = bound * shrink - *reinterpret_cast<const Vector*>(moves + at);
            lowest = bound < lowest ? bound : lowest;
        }
        Singles<2>::Vector quarters[lanes / 2];
        std::memcpy(quarters, &lowest, sizeof quarters);
        auto least = quarters[0];
        for (const auto& quarter : quarters) least = quarter < least ? quarter : least;
        return std::min(std::min(least[0], least[2]), std::min(least[1], least[3]));
    }
};

struct Pull {
    /// More rows at once than this would overtax the prefetcher.
    static constexpr std::size_t together = 8;

    template <std::size_t lanes>
    [[gnu::always_inline]] static float run(float* centre, const Weighted* points,
                                            std::size_t count, float share, float* scratch,
                                            std::size_t stride) {
        using Vector = typename Singles<lanes>::Vector;
        constexpr std::size_t width = Singles<lanes>::width;
        double squared = 0;
        decltype(Vector{} != Vector{}) changed{};
        for (std::size_t first = 0; first < count; first += together) {
            const std::size_t last = std::min(first + together, count);
            for (std::size_t start = 0; start < stride; start += block) {
                Vector squares{};
                for (std::size_t at = start; at < std::min(start + block, stride); at += width) {
                    Vector &own = *reinterpret_cast<Vector*>(centre + at),
                           &carried = *reinterpret_cast<Vector*>(scratch + at);
                    Vector sum = first > 0 ? carried : Vector{};
                    // Differences, not the points: a centre that lies on them then stays exactly.
                    for (const Weighted* each = points + first; each != points + last; ++each)
                        sum += each->weight *
                               (*reinterpret_cast<const Vector*>(each->point + at) - own);
                    if (last < count) {
                        carried = sum;
                        continue;
                    }
                    Vector moved = own + share * sum;
                    // Values that decay towards 0 would end as subnormal squares, which are slow.
                    moved = (moved < 0 ? -moved : moved) < 1e-16f ? Vector{} : moved;
                    changed |= reinterpret_cast<decltype(changed)>(moved - own);
                    squares += (moved - own) * (moved - own);
                    own = moved;
                }
                Singles<2>::Vector quarters[lanes / 2], sum{};
                std::memcpy(quarters, &squares, sizeof quarters);
                for (const auto& quarter : quarters) sum += quarter;
                squared += (sum[0] + sum[2]) + (sum[1] + sum[3]);
            }
        }
        if (squared > 0) return at_most(squared);
        for (std::size_t lane = 0; lane < width; ++lane)
            if (changed[lane]) return at_most(0);
        return 0;
    }
};

struct Between {
    template <std::size_t lanes>
    [[gnu::always_inline]] static bool run(const float* values, std::size_t count, float low,
                                           float high) {
        int inside = 1;
        for (std::size_t i = 0; i < count; ++i) inside &= (values[i] >= low) & (values[i] <= high);
        return inside != 0;
    }
};

}  // namespace

double squared_distance(const float* one, const float* other, std::size_t stride) {
    return run_vectorised<Distance>(one, other, stride);
}

Match nearest(const Points& centres, const float* point, Cluster guess, float* bounds) {
    return run_vectorised<Search>(&centres, point, guess, bounds);
}

float loosen(float* bounds, const float* moves, std::size_t stride) {
    // For one line, choosing an instruction set takes longer than the work.
    if (stride == Points::line) return CentresMoved::run<2>(bounds, moves, Points::line);
    return run_vectorised<CentresMoved>(bounds, moves, stride);
}

void loosen(float* bounds, float step, std::size_t stride) {
    for (std::size_t k = 0; k < stride; ++k) bounds[k] = bounds[k] * shrink - step;
}

float pull(float* centre, const Weighted* points, std::size_t count, double rate, float* scratch,
           std::size_t stride) {
    double total = 0;
    for (std::size_t i = 0; i < count; ++i) total += points[i].weight;
    const auto share = static_cast<float>(rate / total);
    return run_vectorised<Pull>(centre, points, count, share, scratch, stride);
}

bool all_between(const float* values, std::size_t count, float low, float high) {
    return run_vectorised<Between>(values, count, low, high);
}

}  // namespace meps::experts
