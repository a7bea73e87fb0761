#include "meps/walk/agent.hpp"

#include <algorithm>

#include "meps/walk/relevant.hpp"

namespace meps {
Agent::Agent(const Resolved& resolved, const std::shared_ptr<const Memory>& memory,
             std::uint64_t seed)
    : memory_(memory),
      update_(resolved.settings.update),
      baseline_rate_(resolved.settings.baseline_rate),
      walk_limit_(resolved.settings.walk_limit),
      unchecked_steps_(std::min<std::size_t>(walk_limit_, 4)),
      h_values_(memory->edges(), resolved.settings),
      glow_(resolved.settings.glow_damping, memory->may_repeat_edges()),
      baselines_(memory->edges().num_layer_pairs()),
      random_(seed, Role::agent),
      gains_(baselines_.size()) {}

Agent::Agent(std::shared_ptr<const Memory> memory, const Settings& settings, std::uint64_t seed)
    : Agent(Resolved{resolved(settings, present(memory).edges())}, memory, seed) {}

Agent::Agent(std::shared_ptr<const Coupling> coupling, const Settings& settings, std::uint64_t seed)
    : Agent(present(coupling).memory(), settings, seed) {
    coupling_ = std::move(coupling);
}

Clips Agent::deliberate(const Clips& percept, const Clips& masked, const Checkpoint& check) {
    require_clips(masked, memory_->edges().num_clips());
    start_ = memory_->start_at(percept);
    Clips actions;
    for (const Clip clip : walk(start_, masked, check).clips)
        if (memory_->is_action(clip)) actions.push_back(clip);
    commit_path();
    return actions;
}

void Agent::light(const Path& path) {
    for (const Edge& edge : path) memory_->edges().require_edge(edge);
    path_ = path;
    commit_path();
    glow_.expect_repeats();
}

void Agent::switch_episode(std::size_t index) {
    if (index >= max_open_episodes) refuse("at most ", max_open_episodes, " episodes can be open");
    if (index >= waiting_glows_.size()) {
        Glow dark = glow_;
        dark.clear();
        waiting_glows_.resize(index + 1, dark);
    }
    std::swap(glow_, waiting_glows_[std::exchange(episode_, index)]);
    std::swap(glow_, waiting_glows_[index]);
}

std::optional<double> Agent::h(const Clips& tail, const Clips& head) const {
    require_clips(tail, memory_->edges().num_clips());
    require_clips(head, memory_->edges().num_clips());
    const std::optional<Edge> edge = memory_->edges().find(tail, head);
    return edge ? std::optional(h_values_.h(*edge)) : std::nullopt;
}

std::vector<Agent::Transition> Agent::transitions(const Clips& clips, const Clips& masked) const {
    require_clips(masked, memory_->edges().num_clips());
    const Configuration from = memory_->start_at(clips);
    std::vector<Transition> result;
    Memory::Workspace workspace;
    const RelevantEdges relevant(*memory_, h_values_, from, masked);
    relevant.for_each(max_relevant, [&](const Edge& edge, double probability) {
        memory_->apply(clips, edge, workspace);
        result.push_back(
            Transition{edge, workspace.next.clips, workspace.next.couples_out, probability});
    });
    return result;
}

bool Agent::decides_in_one_step() const {
    return memory_->ends_in_one_step() && !memory_->filters_heads() &&
           !h_values_.constraints().forbids() && memory_->edges().fans().size() == 1 &&
           num_layer_pairs() == 1 && !(coupling_ && coupling_->percepts().may_excite_actions());
}

Agent::State Agent::state() const {
    return State{h_values_.state(), glow_.state(), baselines_, last_path_, random_.state()};
}

void Agent::restore(const State& state) {
    if (state.baselines.size() != baselines_.size()) refuse("the stored baselines are damaged");
    for (const double baseline : state.baselines) require_finite("a stored baseline", baseline);
    for (const Edge& edge : state.last_path) memory_->edges().require_edge(edge);
    for (const Glow::Mark& mark : state.glow.trail) memory_->edges().require_edge(mark.edge);
    random_ = Random(state.random);
    h_values_.restore(state.h_values);
    glow_.restore(state.glow);
    baselines_ = state.baselines;
    last_path_ = state.last_path;
}

void Agent::check_long_walk(const Configuration& at, const Checkpoint& check) const {
    if (path_.size() > walk_limit_)
        throw WalkError(
            "the walk is at {} after " + std::to_string(walk_limit_) +
                " steps, with no action; give its cycles a way out, or raise walk_limit",
            at.clips);
    if (check) check();
}

void Agent::restore_pins(bool was_rewarded) {
    if (was_rewarded)
        glow_.for_each([&](const Edge& edge, double) { h_values_.restore_pin(edge); });
    h_values_.restore_forgotten_pins();
}

void Agent::report_dead_end(const Configuration& at, const Clips& masked) const {
    if (h_values_.constraints().forbids() && !at.tails.empty())
        throw WalkError(std::string("every hyperedge out of {} is forbidden") +
                            (masked.empty() ? "" : " or masked") + "; release one of them",
                        at.clips);
    throw WalkError(std::string("no hyperedge is relevant at {} and no action clip is excited; add "
                                "a hyperedge out of these clips, as smaller tails in io may") +
                        (masked.empty() ? ", or let the coupling guess if they are a percept"
                                        : ", or mask fewer actions"),
                    at.clips);
}

void Agent::report_rewards(std::size_t count) const {
    refuse("the reward has ", count, " parts; give one number, or one for each of the memory's ",
           gains_.size(), " pairs of layers");
}

}  // namespace meps
