// The constants of the Experts that watch a series. docs/streams.md says how they were chosen.
#pragma once

#include <array>
#include <cstddef>

namespace meps::experts::series {

/// What one Expert sees of a channel: the mean over some steps, of the values or of their changes.
struct View {
    std::size_t steps;
    bool of_changes;
};

inline constexpr std::array<View, 6> views{
    {{1, false}, {4, false}, {16, false}, {64, false}, {16, true}, {64, true}}};
/// The clusters of a sequence, the present one included.
inline constexpr std::size_t sequence_length = 3;
inline constexpr std::size_t most_levels = 256, most_sequences = 1024;

/// An input founds a cluster if it is this share of the range away from all centres.
inline constexpr double resolution = 0.01;
/// The range of a mean counts as at least this share of the range of the values.
inline constexpr double least_share = 0.01;
/// A centre that has won nothing for so many steps is forgotten.
inline constexpr double memory_span = 10'000;
/// A distance counts by how far it exceeds this multiple of the largest recent one.
inline constexpr double tolerance = 2;
/// The inputs in which that largest distance fades to half. A young table's distances say little,
/// so it takes at most `youth` times its age.
inline constexpr double half_life = 1000, youth = 0.5;
/// Inputs that a table takes in before it judges any, beside those that it takes to measure
/// the first usual distance.
inline constexpr double warm_up = 100;
/// The weights of a mean's level and of a sequence, beside 1 for the level of a single value.
inline constexpr double mean_weight = 0.5, sequence_weight = 0.25;

/// A value is far if it lies so many ranges outside the range. Far values are set aside while they
/// are at most this share of all values.
inline constexpr double stray_distance = 20, stray_share = 0.1;

/// The novelty, as a share of the range, that scores one half and raises an alarm.
inline constexpr double alarming = 0.025;
/// For so many steps after an alarm, only a novelty that is `escalation` times as large is scored.
/// For a longer sequence, that lasts until the alarm's step has left it.
inline constexpr double rest_steps = 100;
inline constexpr double escalation = 3;

/// A forecasting Expert sees `window_length` means, each of one of these numbers of steps.
inline constexpr std::array<std::size_t, 3> window_steps{1, 4, 16};
inline constexpr std::size_t window_length = 8, most_windows = 64, horizon = 64;
/// Its centres, and what follows them, are means over about so many of the latest cases.
inline constexpr double cases_kept = 100;

/// Bounds the values, so that their squares add up.
inline constexpr double largest_value = 1e100;

}  // namespace meps::experts::series
