// Loops written for one agent on one task, with no guard against overflow: what generality costs
// is measured against these.
#pragma once

#include <cstdint>

namespace bare {

struct Tally {
    std::uint64_t steps = 0;
    double reward = 0;
};

/// The two-body agent on the Invasion Game With Distraction.
Tally invasion(int agents, int rounds);

/// The cutoff-2 agent on Computer Maintenance.
Tally maintenance(int agents, int episodes);

/// Classic Projective Simulation on a million percepts. The table lasts from call to call.
Tally million_percepts(int rounds);

}  // namespace bare
