// Fits a short list of rules, of which the first that applies decides, to the costs of actions.
#pragma once

#include "meps/util/random.hpp"

namespace meps::rules {

/// States, and what each action would lose in them.
struct Choices {
    /// Its codes are 0 .. size - 1.
    struct Observable {
        std::uint32_t size;
        bool is_ordered;
    };

    std::vector<Observable> observables;
    std::size_t rows, actions;
    /// By observable and row.
    const std::uint16_t* codes;
    /// By action and row. NaN where the action is not allowed: a rule for it is then passed over.
    const float* costs;
};

/// The observable's code lies in low .. high, or if it is negated, does not.
struct Test {
    std::uint32_t observable;
    std::uint16_t low, high;
    bool is_negated;
};

struct Line {
    /// At most one for each observable.
    std::vector<Test> tests;
    std::uint32_t action;
};

/// The last line has no tests. Where its action is not allowed, the first allowed one is taken.
using DecisionList = std::vector<Line>;

struct ListOptions {
    /// The most lines with the last, and the most tests in a line.
    std::size_t lines, bodies;
    /// Of each line but the last, and of each threshold or value that a test names.
    double price;
    /// About how many codes the search may read. It bounds the time, whatever the sizes.
    double effort;
    std::uint64_t seed;
};

/// Returns a list whose costs and prices add up to no more than those of `start`, which may be
/// empty, and that sum. It is a local search, which replaces lines at random and refits them.
std::pair<DecisionList, double> fit_list(const Choices& choices, DecisionList start,
                                         const ListOptions& options,
                                         const Checkpoint& checkpoint = {});

}  // namespace meps::rules
