#include <doctest/doctest.h>

#include <future>

#include "agents.hpp"
#include "meps/explain/ranking.hpp"

using namespace meps;

namespace {

Agent forgetful(Clip values) {
    Settings settings;
    settings.forgetting = {0.01};
    return layered_agent({Layer(3, {values}), {{2}}}, {{2, 1}}, Walk::feed_forward, settings);
}

}  // namespace

TEST_CASE("a copy of a history can be read while the original records") {
    const Agent untrained = forgetful(10);
    Agent agent = untrained;
    InvasionGame game;
    game.reset();
    History history(agent);
    Interval interval(1, false);
    const HistoryRecording recording{history, interval};
    for (int chunk = 0; chunk < 6; ++chunk) {
        const History taken = history;
        const std::vector<double> expected = agent.state().h_values.h;
        auto reading = std::async(std::launch::async, [&] {
            Replay replay(taken, untrained);
            if (taken.size() == 0) return std::vector<double>();
            replay.seek(taken.size() - 1);
            return replay.state().h_values.h;
        });
        train(agent, game, Plan::of_steps(1000), {}, &recording);
        CHECK(reading.get() == expected);
    }
}

TEST_CASE("the strongest hyperedges are the first of all, sorted") {
    for (const Clip values : {3, 300}) {
        Agent agent = forgetful(values);
        InvasionGame game(values);
        game.reset();
        Ranking ranking;
        for (int chunk = 0; chunk < 60; ++chunk) {
            train(agent, game, Plan::of_steps(100));
            std::vector<double> all = known_edges(agent).leads;
            std::sort(all.rbegin(), all.rend());
            all.resize(5);
            CHECK(ranking.strongest(agent, {}, 5).leads == all);
        }
    }
}
