// Times the engine beside loops that are written for one task each. `meps_benchmark NAME` runs
// one workload.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>

#include "../tests/agents.hpp"
#include "bare_loops.hpp"

namespace {

using namespace meps;
using bare::Tally;

template <class T>
T sum(const std::vector<T>& values) {
    return std::accumulate(values.begin(), values.end(), T{});
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

/// Alternates the two, so that a change in the machine's load meets both.
void compare(const char* name, const std::function<Tally()>& engine,
             const std::function<Tally()>& yardstick) {
    std::vector<double> times[2], ratios;
    double rewards[2] = {};
    for (int repeat = 0; repeat < 9; ++repeat) {
        for (int side = 0; side < 2; ++side) {
            const auto start = std::chrono::steady_clock::now();
            const Tally tally = side == 0 ? engine() : yardstick();
            const std::chrono::duration<double, std::nano> time =
                std::chrono::steady_clock::now() - start;
            times[side].push_back(time.count() / static_cast<double>(tally.steps));
            rewards[side] = tally.reward / static_cast<double>(tally.steps);
        }
        ratios.push_back(times[0].back() / times[1].back());
    }
    std::printf("%-12s %10.1f %10.1f %7.2f %15.3f %12.3f\n", name, median(times[0]),
                median(times[1]), median(ratios), rewards[0], rewards[1]);
}

void invasion() {
    constexpr int agents = 500, rounds = 10'000;
    const Agent agent = layered_agent({Layer(3, {10}), {{2}}}, {{2, 1}}, Walk::feed_forward);
    const auto engine = [&] {
        const Record record =
            train_ensemble(agent, InvasionGame(), Plan::of_steps(rounds), agents, 0, 1);
        return Tally{agents * rounds, sum(record.rewards) * rounds};
    };
    compare("invasion", engine, [] { return bare::invasion(agents, rounds); });
}

void maintenance() {
    constexpr int agents = 150, repairs = 200;
    const Agent agent = technician();
    const auto engine = [&] {
        const Record record =
            train_ensemble(agent, ComputerMaintenance(), Plan::of_episodes(repairs), agents, 0, 1);
        return Tally{static_cast<std::uint64_t>(sum(record.lengths)), sum(record.returns)};
    };
    compare("maintenance", engine, [] { return bare::maintenance(agents, repairs); });
}

void million() {
    constexpr int rounds = 4'000'000, warm_up = 25'000'000;
    Agent agent = layered_agent({Layer(3, {100, 1, true}), {{2}}}, {}, Walk::standard);
    InvasionGame task(100);
    task.reset();
    train(agent, task, Plan::of_steps(warm_up));
    bare::million_percepts(warm_up);
    if (agent.h_values().rows().changed().size() != 1'000'000)
        refuse("the warm-up did not visit every percept");
    const auto engine = [&] {
        return Tally{rounds, train(agent, task, Plan::of_steps(rounds)).rewards[0] * rounds};
    };
    compare("million", engine, [] { return bare::million_percepts(rounds); });
}

}  // namespace

int main(int argc, char** argv) {
    const std::string only = argc > 1 ? argv[1] : "";
    std::printf("%-12s %10s %10s %7s %15s %12s\n", "workload", "engine ns", "bare ns", "ratio",
                "engine reward", "bare reward");
    if (only.empty() || only == "invasion") invasion();
    if (only.empty() || only == "maintenance") maintenance();
    if (only.empty() || only == "million") million();
}
