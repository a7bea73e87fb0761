// An agent that the tests and the benchmark share.
#pragma once

#include "meps/meps.hpp"

namespace meps {

/// The paper's agent for Computer Maintenance with cutoff 2.
inline Agent technician() {
    const Group five{5, 2, true};
    Settings settings;
    settings.beta = {0.5};
    return layered_agent({{{8, 2, true}}, {five, five}, {five, {4, 2, true}}}, {},
                         Walk::discard_passive, settings);
}

}  // namespace meps
