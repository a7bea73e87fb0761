#include "meps/tasks/maintenance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>

namespace meps {
namespace {

enum Cause : unsigned { physical_damage = 1, software_damage = 2, malware = 4, faulty = 8 };
enum Fix : unsigned { replace = 1, install = 2, cool_down = 4, antivirus = 8 };

/// The sum of the fixes' scores, by causes and fixes.
constexpr auto justification = [] {
    std::array<std::array<double, 1 << ComputerMaintenance::num_fixes>,
               1 << ComputerMaintenance::num_causes>
        table{};
    for (unsigned causes = 0; causes < table.size(); ++causes) {
        const bool hardware = causes & (physical_damage | faulty);
        const bool software = causes & (software_damage | malware);
        const double needless_software = hardware && !software ? -4 : -2;
        for (unsigned fixes = 0; fixes < table[causes].size(); ++fixes) {
            double& score = table[causes][fixes];
            if (fixes & replace) score += hardware ? 0.3 : software ? -4 : -2;
            if (fixes & install) score += causes & software_damage ? 0.3 : needless_software;
            if (fixes & cool_down) score += causes & software_damage ? 0.3 : 0;
            if (fixes & antivirus) score += causes & malware ? 0.3 : needless_software;
        }
    }
    return table;
}();

constexpr auto set_size = [] {
    std::array<int, 1 << ComputerMaintenance::num_components> table{};
    for (std::size_t set = 1; set < table.size(); ++set)
        table[set] = table[set / 2] + static_cast<int>(set % 2);
    return table;
}();

int is_larger(unsigned set, unsigned than) { return set_size[set] > set_size[than]; }

/// Reads `count` flags as a set, and moves past them.
unsigned take(const Value*& flags, unsigned count) {
    unsigned set = 0;
    for (unsigned i = 0; i < count; ++i) set |= static_cast<unsigned>(*flags++) << i;
    return set;
}

std::vector<Range> flags(unsigned count) { return std::vector<Range>(count, Range{0, 2}); }

}  // namespace

std::vector<Scenario> ComputerMaintenance::published_scenarios() {
    using Numbers = std::initializer_list<unsigned>;
    const auto set = [](Numbers numbers, unsigned first) {
        unsigned bits = 0;
        for (const unsigned number : numbers) bits |= 1u << (number - first);
        return bits;
    };
    const auto row = [&](Numbers symptoms, Numbers components, Numbers causes, Numbers fixes) {
        return Scenario{set(symptoms, 1), set(components, 13), set(causes, 18), set(fixes, 9)};
    };
    return {
        row({2, 3}, {14, 15}, {18, 19}, {9}),  row({1, 3}, {13, 15}, {18, 19}, {9, 11}),
        row({3, 4}, {15, 16}, {18, 19}, {9}),  row({4, 5}, {13, 16}, {18, 19}, {9}),
        row({2, 6}, {14}, {21}, {9}),          row({4, 6}, {13}, {21}, {9}),
        row({2, 7}, {14}, {21}, {9}),          row({4, 8}, {13}, {19}, {10}),
        row({2, 4}, {17}, {20}, {12}),         row({2, 8}, {17}, {19, 20}, {10, 12}),
        row({1, 8}, {13, 17}, {19}, {10, 11}),
    };
}

ComputerMaintenance::ComputerMaintenance(std::vector<Scenario> scenarios, Value a_max)
    : Task(flags(num_symptoms), flags(2 * num_components + num_causes + num_fixes),
           {{0, static_cast<Value>(scenarios.size())}, {0, Value{max_sets}}}, 2),
      scenarios_(std::move(scenarios)),
      a_max_(a_max) {
    require_between("a_max", static_cast<double>(a_max), 0, 1e15);
    if (scenarios_.empty()) refuse("scenarios is empty; give at least one");
    const auto fits = [](unsigned set, unsigned count) { return set > 0 && set < 1u << count; };
    for (const Scenario& each : scenarios_)
        if (!fits(each.symptoms, num_symptoms) || !fits(each.components, num_components) ||
            !fits(each.causes, num_causes) || !fits(each.fixes, num_fixes))
            refuse("a scenario needs a symptom, a component, a cause and a fix from Table 1");
}

void ComputerMaintenance::reset() {
    const Index chosen = random_.below(scenarios_.size());
    hidden_[scenario] = static_cast<Value>(chosen);
    hidden_[elapsed] = 0;
    for (unsigned i = 0; i < num_symptoms; ++i)
        observation_[i] = scenarios_[chosen].symptoms >> i & 1;
}

Outcome ComputerMaintenance::step(const Value* action) {
    const Scenario& key = scenarios_[static_cast<std::size_t>(hidden_[scenario])];
    const unsigned blamed = take(action, num_components);
    const unsigned causes = take(action, num_causes);
    const unsigned repaired = take(action, num_components);
    const unsigned fixes = take(action, num_fixes);
    const bool diagnosed = ((blamed ^ key.components) | (causes ^ key.causes)) == 0;
    const bool mended = ((repaired ^ key.components) | (fixes ^ key.fixes)) == 0;

    constexpr double match[] = {-10, 5}, consistency[] = {-2, 0.25, 1};
    const double hypothesis = match[diagnosed] - 0.5 * (is_larger(blamed, key.components) +
                                                        is_larger(causes, key.causes));
    const double plausibility =
        match[mended] - 2 * (is_larger(repaired, key.components) + is_larger(fixes, key.fixes)) +
        consistency[((repaired & ~blamed) == 0) + (repaired == blamed)] +
        justification[causes][fixes] / set_size[key.fixes];

    // Equation (11).
    const bool solved = diagnosed & mended;
    const Value overtime = hidden_[elapsed]++ - a_max_;
    const double shaping =
        (solved ? 15 : 0) - (overtime > 0 ? std::log(static_cast<double>(overtime + 1)) / 4 : 0);
    layer_rewards_[0] = std::max(hypothesis + shaping, -16.0);
    layer_rewards_[1] = std::max(plausibility + shaping, -16.0);
    return Outcome{layer_rewards_[0] + layer_rewards_[1], solved, !solved && overtime >= a_max_};
}

}  // namespace meps
