// The brute-force twin is in Python. These tests take the same paths under the sanitizers, and hold
// the cached sampler to the exact query, which uses no cache.
#include <doctest/doctest.h>

#include <map>

#include <numeric>

#include "agents.hpp"
#include "meps/explain/queries.hpp"
#include "meps/graph/listed_edges.hpp"

using namespace meps;

namespace {

std::vector<std::shared_ptr<const Memory>> memories() {
    const auto declared = [](std::vector<Layer> layers, std::vector<IoSet> io, Reach reach) {
        return std::make_shared<DeclaredEdges>(layers, io, reach);
    };
    const IoSet io{{1, 1}, {2, 1}, {1, 2}};
    const Layer three{{3, 2}};
    const auto layered = declared({three, three, three}, {io, io}, Reach::next_layer);
    const auto cyclic = declared({three, three, three}, {io}, Reach::elsewhere);
    const auto sparse = declared({{{13, 13}}}, {{}}, Reach::anywhere);
    const auto listed = std::make_shared<ListedEdges>(
        std::vector<Index>{9},
        EdgeList{{{0}, {3}}, {{0, 2}, {7}}, {{2}, {0, 8}}, {{3}, {6}}, {{3}, {0}}},
        std::vector<double>{1, 2, 3, 4, 5});

    const Clips actions{6, 7, 8};
    std::vector<std::shared_ptr<const Memory>> all{
        std::make_shared<Memory>(sparse, actions, Walk::standard),
        std::make_shared<Memory>(listed, actions, Walk::free)};
    for (const bool exclusive : {false, true}) {
        all.push_back(
            std::make_shared<Memory>(cyclic, actions, Walk::free, CoupleOut::first, exclusive));
        for (const Walk walk : {Walk::feed_forward, Walk::shallow_first, Walk::discard_passive})
            all.push_back(
                std::make_shared<Memory>(layered, actions, walk, CoupleOut::all, exclusive));
    }
    return all;
}

std::vector<Settings> rules() {
    std::vector<Settings> all(4);
    all[0].glow_damping = all[1].glow_damping = {0.2};
    all[1].policy = Policy::proportional;
    all[1].forgetting = all[2].forgetting = {0.02};
    all[2].update = Update::baseline;
    all[3].update = Update::average;
    return all;
}

const Clips percept{0, 2};

Clips live(Agent& agent, int rounds) {
    Clips actions;
    for (int round = 0; round < rounds; ++round) {
        const Clips action = agent.deliberate(percept, round % 3 ? Clips{} : Clips{7});
        agent.learn(action.back() == 8 ? 0.02 : -0.02);
        if (round % 50 == 0) agent.end_episode();
        actions.push_back(action.back());
    }
    return actions;
}

}  // namespace

TEST_CASE("first steps follow their exact probabilities") {
    constexpr int walks = 2000;
    for (const auto& memory : memories())
        for (const Settings& settings : rules()) {
            Agent agent(memory, settings, 1);
            live(agent, 200);
            // By the head's lowest clip, which keeps the cells few.
            std::map<Clip, double> expected, seen;
            Clips spare;
            for (const auto& step : agent.transitions(percept, {7}))
                expected[memory->head_clips(step.edge.head, spare)[0]] += walks * step.probability;
            double total = 0;
            const auto found = branches(agent, percept, {{7}, {3, 4}}).value();
            for (const auto& branch : found) total += branch.probability;
            CHECK(total == doctest::Approx(1));
            for (int walk = 0; walk < walks; ++walk) {
                agent.deliberate(percept, {7});
                ++seen[memory->head_clips(agent.last_path()[0].head, spare)[0]];
            }
            for (const auto& [clip, count] : seen) CHECK(expected[clip] > 0);
            for (const auto& [clip, mean] : expected)
                CHECK(std::abs(seen[clip] - mean) < 5 * std::sqrt(mean) + 3);
        }
}

TEST_CASE("copies and restored agents carry on alike") {
    for (const auto& memory : memories())
        for (const Settings& settings : rules()) {
            auto agent = std::make_unique<Agent>(memory, settings, 1);
            live(*agent, 120);
            Agent copy = *agent, restored(memory, settings, 2);
            restored.restore(agent->state());
            const Clips actions = live(*agent, 120);
            const std::vector<double> h = agent->state().h_values.h;
            agent.reset();
            for (Agent* twin : {&copy, &restored}) {
                CHECK(live(*twin, 120) == actions);
                CHECK(twin->state().h_values.h == h);
            }
        }
}

TEST_CASE("drawn walks have their exact probabilities, and leave the agent as it was") {
    constexpr std::size_t walks = 500;
    for (const auto& memory : memories()) {
        Agent agent(memory, rules()[3], 1);
        live(agent, 100);
        const Random::State before = agent.state().random;
        std::size_t total = 0;
        for (const DrawnWalk& drawn :
             draw_walks(agent, percept, {{7}, {3}}, walks, unlimited, false)) {
            double mean = static_cast<double>(walks);
            for (const double p : step_probabilities(agent, percept, {7}, drawn.path)) mean *= p;
            CHECK(mean > 0);
            if (!drawn.path.empty())
                CHECK(std::abs(static_cast<double>(drawn.count) - mean) < 5 * std::sqrt(mean) + 3);
            total += drawn.count;
        }
        CHECK(total == walks);
        CHECK(agent.state().random == before);
        const auto best = likeliest_branches(agent, percept, {}, 2).value();
        CHECK(best[0].probability == step_probabilities(agent, percept, {}, {best[0].edge})[0]);
        const KnownEdges known = known_edges(agent);
        CHECK(std::accumulate(known.uses.begin(), known.uses.end(), 0.0) >= 100);
    }
}

TEST_CASE("a damaged state is refused") {
    const std::vector<void (*)(Agent::State&)> damages{
        [](Agent::State& state) { state.h_values.tails[0] = unlimited; },
        [](Agent::State& state) { state.h_values.heads.back() = unlimited - 1; },
        [](Agent::State& state) { state.h_values.sizes[0] += 1; },
        [](Agent::State& state) { state.h_values.h.pop_back(); },
        [](Agent::State& state) { state.h_values.h.back() = NAN; },
        [](Agent::State& state) { state.glow.trail.at(0).edge.pair = 9; },
        [](Agent::State& state) { state.last_path.at(0).head = unlimited; },
        [](Agent::State& state) { state.baselines.clear(); },
        [](Agent::State& state) { state.random = {}; },
    };
    for (const auto& memory : memories()) {
        Agent agent(memory, rules()[0], 1);
        live(agent, 20);
        for (const auto damage : damages) {
            Agent::State state = agent.state();
            damage(state);
            CHECK_THROWS_AS(Agent(memory, rules()[0], 1).restore(state), std::invalid_argument);
        }
    }
}

TEST_CASE("clips and rewards are checked") {
    Agent agent(memories().back(), {}, 0);
    CHECK_THROWS_AS(agent.deliberate({9}), std::invalid_argument);
    CHECK_THROWS_AS(agent.deliberate({2, 0}), std::invalid_argument);
    CHECK_THROWS_AS(agent.deliberate({0}, {9}), std::invalid_argument);
    CHECK_THROWS_AS(agent.deliberate({}), WalkError);
    CHECK_THROWS_AS(agent.learn(NAN), std::invalid_argument);
    const double three[3] = {};
    CHECK_THROWS_AS(agent.learn(three, 3), std::invalid_argument);
}
