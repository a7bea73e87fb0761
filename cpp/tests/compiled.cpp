#include "meps/tasks/compiled.hpp"

#include <doctest/doctest.h>

#include "meps/additive/training.hpp"
#include "meps/rules/decision_list.hpp"

using namespace meps;

namespace {

using Result = Program::Result;

Result start(Program::Frame* frame) {
    frame->state[0] = 0;
    frame->integers[0] = 0;
    return Result::going_on;
}

/// Counts the episode's steps and all steps, and spoils the state before it fails at the 1,500th.
Result count(Program::Frame* frame) {
    double* state = frame->state;
    ++state[0], ++state[1], ++frame->random[0];
    state[2] += frame->reward = static_cast<double>(*frame->action);
    if (state[1] == 1500) return Result::failed;
    frame->integers[0] = static_cast<Value>(state[0]) % 3;
    return state[0] >= 7 ? Result::terminated : Result::going_on;
}

CompiledTask counter() {
    return {{start, count, nullptr}, {{{0, 3}}, {{0, 2}}, 0, 0}, {0, 0, 0}, 99};
}

}  // namespace

TEST_CASE("a compiled task that fails is back where it was before that call") {
    CompiledTask task = counter();
    task.reset();
    for (Value step = 1; step < 1500; ++step)
        if (const Value action = step % 2; task.step(&action).terminated) task.reset();
    const Task::State before = task.state();
    const Value action = 1;
    CHECK_THROWS_AS(task.step(&action), ProgramFailure);
    CHECK(task.state().real_hidden == before.real_hidden);
    CHECK(task.state().random == before.random);
    CHECK(task.state().hidden == before.hidden);
}

TEST_CASE("players who share an agent each get their own turns and rewards") {
    CompiledTask task = counter();
    task.reset();
    const auto design = std::make_shared<const additive::Design>(
        std::vector<additive::Observable>{{0, 3, true}},
        std::vector<additive::ActionFactor>{{0, 2, false}}, 0.9, additive::TailLimits{0, 0});
    additive::ValueAgent agent(design, 0);
    std::vector<std::unique_ptr<Seat>> owned;
    std::vector<Seat*> seats;
    for (std::size_t player = 0; player < 3; ++player)
        seats.push_back(owned.emplace_back(seat_for(agent, task, false, player)).get());
    const std::vector<Record> records = train_population(seats, task, 100);
    CHECK(records[0].lengths == std::vector<std::int64_t>(100, 3));
    CHECK(records[2].lengths == std::vector<std::int64_t>(100, 2));
    CHECK(agent.steps() == 700);
    CHECK_THROWS_AS(train_population(seats, task, 100), ProgramFailure);
}

TEST_CASE("a planted list of rules is found, with some actions masked") {
    std::vector<std::uint16_t> codes(2 * 200);
    std::vector<float> costs(3 * 200, 1);
    for (std::size_t row = 0; row < 200; ++row) {
        const auto x = codes[row] = static_cast<std::uint16_t>(row % 20);
        const auto y = codes[200 + row] = static_cast<std::uint16_t>(row / 20);
        const bool is_masked = row % 7 == 0;
        if (is_masked) costs[2 * 200 + row] = NAN;
        costs[200 * (x >= 5 && x < 9 && y != 3 && !is_masked ? 2 : x > 14) + row] = 0;
    }
    const rules::Choices choices{{{20, true}, {10, false}}, 200, 3, codes.data(), costs.data()};
    const auto [list, total] = rules::fit_list(choices, {}, {4, 2, 0.01, 1e6, 0});
    CHECK(list.size() == 3);
    CHECK(total < 0.1);
}
