#include "meps/thought/finite_mdp.hpp"

namespace meps::thought {

FiniteMdp::FiniteMdp(const std::vector<double>& start,
                     const std::vector<std::vector<std::vector<Transition>>>& transitions)
    : states_(transitions.size()), actions_(transitions.empty() ? 0 : transitions[0].size()) {
    for (const auto& by_action : transitions) {
        if (by_action.size() != actions_) refuse("every state needs ", actions_, " actions");
        for (const auto& choices : by_action) append(choices);
    }
    std::vector<Transition> starts;
    for (std::uint32_t state = 0; state < start.size(); ++state)
        if (start[state] != 0) starts.push_back(Transition{start[state], state, 0, false});
    append(starts);
}

void FiniteMdp::append(const std::vector<Transition>& choices) {
    if (choices.empty()) refuse("the environment has a step or a start with no outcome");
    double sum = 0;
    for (Transition choice : choices) {
        if (choice.state >= states_) refuse("the environment has no state ", choice.state);
        choice.probability = sum += choice.probability;
        choices_.push_back(choice);
    }
    firsts_.push_back(choices_.size());
}

}  // namespace meps::thought
