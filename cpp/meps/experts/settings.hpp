// What a layer of Experts is made of: its options, and where it looks and listens.
#pragma once

#include <limits>

#include "meps/util/basics.hpp"

namespace meps::experts {

using Cluster = std::int32_t;
/// No cluster: what comes before a stream's first event, and after its last.
inline constexpr Cluster none = -1;

inline constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();
inline constexpr std::size_t max_clusters = 1 << 16, max_look = 64, max_experts = 1 << 16;
/// All that a hierarchy holds once its buffers and tables are full.
inline constexpr double max_numbers = 0x1p32;
/// Bounds an observation's values, so that their squares add up in single precision.
inline constexpr float max_value = 1e15f;

/// What becomes of a centre that has long won nothing.
enum class Boosting { off, drift, jump };
/// How the output weighs a sequence's positions.
enum class Projection { peaked, flat };
/// Which steps the Temporal Pooler takes in.
enum class Events { changes, steps };
enum class Sharing { nothing, centres, all };
/// How the Experts of a predictive group divide their input.
enum class Competition { off, rao_ballard, dim };

/// The options of one Expert. The docstring of meps.experts.Layer explains them.
struct Settings {
    std::size_t clusters = 20;
    std::size_t buffer = 2000, batch = 200, period = 10;
    double learning_rate = 0.1;
    Boosting boosting = Boosting::jump;
    std::uint64_t boost_after = 1000, freeze_after = never;

    std::size_t lookbehind = 2, lookahead = 2, sequences = 2000;
    double count_limit = 5000, context_prior = 0.5;
    Projection projection = Projection::peaked;
    Events events = Events::changes;

    double discount = 0.9, reward_weight = 0.1, exploration = 0.01;
    std::uint64_t frustration = 10;

    std::size_t length() const { return lookbehind + lookahead; }
    void check() const;
};

/// A place for one provider in the context of each of a layer's Experts.
struct Slot {
    std::size_t layer = 0, member = 0;
    /// It hears the provider's output, in place of its winner and prediction.
    bool hears_output = false;
};

/// A layer has one Expert for each receptive field and each member of its predictive group.
struct Wiring {
    /// One for each member.
    std::vector<Settings> members;
    Competition competition = Competition::off;
    Sharing sharing = Sharing::nothing;

    /// A field is a stretch of `run_length` inputs at its origin plus each of the `runs`.
    std::vector<std::size_t> origins{0}, runs{0};
    std::size_t run_length = 0;

    std::vector<Slot> slots;
    /// By field and slot: the provider's field, or -1 where there is none.
    std::vector<std::int64_t> providers;
};

}  // namespace meps::experts
