// The training loop's short cut for agents whose every walk is one step, such as two-layer ones.
//
// With no path to build and an action ready for each head, a step takes about a third of the
// instructions. It draws and computes exactly what Agent::act and Agent::learn would.
#pragma once

#include "meps/run/episodes.hpp"
#include "meps/walk/agent.hpp"

namespace meps {

/// The action of each head, one after the other. Empty if OneStepPlayer cannot play the agent.
std::vector<Value> one_step_actions(const Agent& agent);

/// A player for run_episodes(), with no mask and no bins. `width` is the number of heads, or 0 for
/// any number.
template <std::size_t width>
class OneStepPlayer {
  public:
    OneStepPlayer(Agent& agent, const std::vector<Value>& actions)
        : agent_(agent),
          percepts_(agent.coupling_->percepts()),
          actions_(actions),
          factors_(agent.coupling_->actions().size()),
          follows_paper_(agent.learning_ && agent.update_ == Update::paper),
          skips_glow_(!agent.glow_.lingers() && follows_paper_),
          spare_action_(factors_) {
        agent.last_path_.reserve(1);
        agent.path_.reserve(1);
    }

    OneStepPlayer(const OneStepPlayer&) = delete;
    OneStepPlayer& operator=(const OneStepPlayer&) = delete;

    ~OneStepPlayer() { settle(); }

    /// Brings the agent's last path up to date.
    void settle() {
        if (pick_.row) agent_.last_path_.assign(1, Edge(pick_.tail, pick_.at, 0));
    }

    void observe(const Task& task) {
        observation_ = task.observation().data();
        tails_ = percepts_.tails(observation_, agent_.start_);
    }

    const Value* act() {
        if (tails_.count == 0) return act_without_tails();
        pick_ = agent_.sampler_.pick<width>(agent_.h_values_, tails_, agent_.random_.uniform());
        if (pick_.at == sum_tree::no_leaf) pick_exactly();
        if (skips_glow_) {
            agent_.glow_.count_walk();
        } else {
            const Edge edge(pick_.tail, pick_.at, 0);
            agent_.glow_.light(&edge, 1);
        }
        return actions_.data() + pick_.at * factors_;
    }

    void learn(double reward, const std::vector<double>& /*parts*/) {
        if (!skips_glow_ && (reward != 0 || !follows_paper_)) return agent_.learn(reward);
        require_finite("the reward", reward);
        agent_.h_values_.forget();
        if (reward != 0 && pick_.row)
            agent_.h_values_.reinforce<width>(pick_.tail, *pick_.row, pick_.at, 0, reward);
    }

    void end_episode(const Task&, bool /*truncated*/) { agent_.end_episode(); }

  private:
    [[gnu::noinline]] const Value* act_without_tails() {
        agent_.act(observation_, spare_action_.data());
        pick_.row = nullptr;
        return spare_action_.data();
    }

    [[gnu::noinline]] void pick_exactly() {
        const Configuration& start = percepts_.excite(observation_, agent_.start_);
        Edge edge;
        Sampler::draw_exactly(*agent_.memory_, agent_.h_values_, start, {}, agent_.random_, edge);
        pick_ = Sampler::Pick{edge.tail, &agent_.h_values_.row(edge.tail), edge.head};
    }

    Agent& agent_;
    const Percepts& percepts_;
    const std::vector<Value> actions_;
    std::size_t factors_;
    /// Other rules go through Agent::learn. False for a frozen agent too, so that freezing adds no
    /// test to the shortest path.
    bool follows_paper_;
    bool skips_glow_;
    std::vector<Value> spare_action_;
    const Value* observation_ = nullptr;
    Tails tails_;
    /// The latest step. Its row is null if there was none.
    Sampler::Pick pick_{};
};

template <std::size_t width>
inline constexpr bool ignores_last_observation<OneStepPlayer<width>> = true;

}  // namespace meps
