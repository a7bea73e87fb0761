#include "bare_loops.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "meps/tasks/maintenance.hpp"

namespace bare {
namespace {

meps::Random fresh_stream() {
    static std::uint64_t seed = 0;
    return meps::Random(++seed, meps::Role::agent);
}

/// Three values below `bound` from one random word.
std::array<unsigned, 3> three_values(meps::Random& random, unsigned bound) {
    std::array<unsigned, 3> values{};
    std::uint64_t fraction = random.bits();
    for (unsigned& value : values) {
        value = static_cast<unsigned>((meps::WideIndex{fraction} * bound) >> 64);
        fraction *= bound;
    }
    return values;
}

struct Doors {
    double h[2] = {0, 0}, weight[2] = {1, 1};

    double defend(unsigned door, unsigned attacked) {
        constexpr double rewards[] = {1, -10};
        const double reward = rewards[door ^ attacked];
        weight[door] = std::exp(h[door] += reward);
        return reward;
    }
};

/// The sets of one or two out of `count` things.
std::vector<unsigned> singles_and_pairs(unsigned count) {
    std::vector<unsigned> sets;
    for (unsigned a = 0; a < count; ++a)
        for (unsigned b = 0; b <= a; ++b) sets.push_back(1u << a | 1u << b);
    return sets;
}

/// Softmax weights over 15 by `columns` heads, with a sum for each of the 15.
template <std::size_t columns>
struct Heads {
    std::array<std::array<double, columns>, 15> h{}, weight;
    std::array<double, 15> sums;
    double total = 15 * columns;

    Heads() {
        for (auto& line : weight) line.fill(1);
        sums.fill(columns);
    }

    void reinforce(std::size_t line, std::size_t column, double reward) {
        weight[line][column] = std::exp(std::min((h[line][column] += reward) / 2, 600.0));
        sums[line] = std::accumulate(weight[line].begin(), weight[line].end(), 0.0);
        total = std::accumulate(sums.begin(), sums.end(), 0.0);
    }
};

template <class Weight>
std::size_t scan(std::size_t count, double& point, Weight weight) {
    std::size_t i = 0;
    for (; i + 1 < count && point >= weight(i); ++i) point -= weight(i);
    return i;
}

struct Choice {
    std::size_t tail, line, column;
};

template <std::size_t columns>
Choice choose(const std::vector<Heads<columns>>& rows, const std::vector<std::size_t>& tails,
              double point) {
    double total = 0;
    for (const std::size_t tail : tails) total += rows[tail].total;
    point *= total;
    const std::size_t tail =
        tails[scan(tails.size(), point, [&](auto i) { return rows[tails[i]].total; })];
    const std::size_t line = scan(15, point, [&](auto i) { return rows[tail].sums[i]; });
    return {tail, line, scan(columns, point, [&](auto i) { return rows[tail].weight[line][i]; })};
}

}  // namespace

Tally invasion(int agents, int rounds) {
    meps::Random random = fresh_stream();
    Tally tally;
    for (int agent = 0; agent < agents; ++agent) {
        std::vector<Doors> table(300);
        for (int round = 0; round < rounds; ++round, ++tally.steps) {
            const auto [a, b, c] = three_values(random, 10);
            Doors* rows[] = {&table[a * 10 + b], &table[100 + a * 10 + c],
                             &table[200 + b * 10 + c]};
            double ends[6], total = 0;
            for (int edge = 0; edge < 6; ++edge)
                ends[edge] = total += rows[edge / 2]->weight[edge % 2];
            const double point = total * random.uniform();
            unsigned edge = 0;
            for (int i = 0; i < 5; ++i) edge += point >= ends[i];
            tally.reward += rows[edge / 2]->defend(edge % 2, (a + b) % 2);
        }
    }
    return tally;
}

Tally million_percepts(int rounds) {
    static std::vector<Doors> table(1'000'000);
    meps::Random random = fresh_stream();
    Tally tally;
    for (int round = 0; round < rounds; ++round, ++tally.steps) {
        const auto [a, b, c] = three_values(random, 100);
        Doors& row = table[(a * 100 + b) * 100 + c];
        const bool second = (row.weight[0] + row.weight[1]) * random.uniform() >= row.weight[0];
        tally.reward += row.defend(second, (a + b) % 2);
    }
    return tally;
}

Tally maintenance(int agents, int episodes) {
    const auto symptoms = singles_and_pairs(8), of_five = singles_and_pairs(5);
    const auto fixes = singles_and_pairs(4);
    std::vector<std::vector<std::size_t>> percept_tails(256), hidden_tails(225);
    for (unsigned shown = 0; shown < 256; ++shown)
        for (std::size_t tail = 0; tail < symptoms.size(); ++tail)
            if ((symptoms[tail] | shown) == shown) percept_tails[shown].push_back(tail);
    const auto hidden_set = [&](std::size_t n) { return of_five[n / 15] | of_five[n % 15] << 5; };
    for (std::size_t head = 0; head < 225; ++head)
        for (std::size_t tail = 0; tail < 225; ++tail)
            if ((hidden_set(tail) & ~hidden_set(head)) == 0) hidden_tails[head].push_back(tail);

    meps::Random random = fresh_stream();
    meps::ComputerMaintenance task;
    task.seed(random.bits());
    Tally tally;
    for (int agent = 0; agent < agents; ++agent) {
        std::vector<Heads<15>> diagnoses(symptoms.size());
        std::vector<Heads<10>> repairs(225);
        for (int episode = 0; episode < episodes; ++episode) {
            task.reset();
            std::size_t shown = 0;
            for (std::size_t i = 0; i < 8; ++i) shown |= task.observation()[i] << i;
            for (bool over = false; !over; ++tally.steps) {
                const Choice why = choose(diagnoses, percept_tails[shown], random.uniform());
                const std::size_t hidden = why.line * 15 + why.column;
                const Choice how = choose(repairs, hidden_tails[hidden], random.uniform());
                const unsigned all =
                    hidden_set(hidden) | of_five[how.line] << 10 | fixes[how.column] << 15;
                meps::Value action[19];
                for (unsigned i = 0; i < 19; ++i) action[i] = all >> i & 1;
                const meps::Outcome outcome = task.step(action);
                diagnoses[why.tail].reinforce(why.line, why.column, task.layer_rewards()[0]);
                repairs[how.tail].reinforce(how.line, how.column, task.layer_rewards()[1]);
                tally.reward += outcome.reward;
                over = outcome.terminated || outcome.truncated;
            }
        }
    }
    return tally;
}

}  // namespace bare
