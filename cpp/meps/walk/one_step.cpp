#include "meps/walk/one_step.hpp"

namespace meps {

std::vector<Value> one_step_actions(const Agent& agent) {
    const Memory& memory = agent.memory();
    const Coupling& coupling = *agent.coupling();
    if (!agent.decides_in_one_step() || agent.h_values().rows().initial(0).sparse) return {};
    // The short cut learns without looking for pins.
    if (!agent.h_values().constraints().empty()) return {};
    const std::size_t factors = coupling.actions().size();
    std::vector<Value> actions(memory.edges().num_heads() * factors);
    Clips spare;
    try {
        for (Index head = 0; head < memory.edges().num_heads(); ++head)
            coupling.decode(memory.head_clips(head, spare), &actions[head * factors]);
    } catch (const WalkError&) {
        // The full walk reports a head that is no action, if it ever draws it.
        return {};
    }
    return actions;
}

}  // namespace meps
