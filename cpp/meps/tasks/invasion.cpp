#include "meps/tasks/invasion.hpp"

#include <algorithm>

namespace meps {
namespace {

std::vector<Range> equal_observables(Value values, Value distractors) {
    require_between("values", static_cast<double>(values), 1, max_clips);
    require_between("distractors", static_cast<double>(distractors), 0, max_groups - 3);
    return std::vector<Range>(static_cast<std::size_t>(2 + distractors), Range{0, values});
}

}  // namespace

Invasion::Invasion(std::vector<Range> observables, Value doors)
    : Task(std::move(observables), {{0, doors}}) {
    require_between("doors", static_cast<double>(doors), 1, max_clips);
    for (const Range& range : observation_ranges())
        percepts_ = percepts_ >> 32 ? 0 : percepts_ * static_cast<Index>(range.size);
}

void Invasion::draw_each() {
    Value* shown = observation_.data();
    for (const Range& range : observation_ranges())
        *shown++ = range.start + static_cast<Value>(random_.below(static_cast<Index>(range.size)));
}

void Invasion::reset() {
    if (percepts_ == 0) return draw_each();
    // The digits of one draw below percepts_, peeled off the top of its random word.
    std::uint64_t fraction = random_.bits_for(percepts_);
    Value* shown = observation_.data();
    for (const Range& range : observation_ranges()) {
        const WideIndex product = WideIndex{fraction} * static_cast<Index>(range.size);
        *shown++ = range.start + static_cast<Value>(product >> 64);
        fraction = static_cast<std::uint64_t>(product);
    }
}

// Rewards come from tables: whether the defender is right is a branch that nothing can predict.

Outcome PlainInvasionGame::step(const Value* action) {
    static constexpr double rewards[] = {0, 1};
    return Outcome{rewards[*action == observation_[0]], true, false};
}

InvasionGame::InvasionGame(Value values, Value distractors, Value doors)
    : Invasion(equal_observables(values, distractors), doors) {}

Outcome InvasionGame::step(const Value* action) {
    static constexpr double rewards[] = {-10, 1};
    const auto sum = static_cast<std::uint32_t>(observation_[0] + observation_[1]);
    const auto doors = static_cast<std::uint32_t>(action_ranges()[0].size);
    return Outcome{rewards[*action == sum % doors], true, false};
}

Outcome DeceptiveInvasionGame::step(const Value* action) {
    // By the parity of the sum, then for the announced door, the next one and any other.
    static constexpr double rewards[2][3] = {{2, -11, -11}, {-11, 2, -10}};
    const Value past_announced = (*action + 10 - observation_[0]) % 10;
    const Value parity = (observation_[0] + observation_[1]) % 2;
    return Outcome{rewards[parity][std::min<Value>(past_announced, 2)], true, false};
}

}  // namespace meps
