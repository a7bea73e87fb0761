#include "meps/walk/training.hpp"

#include <algorithm>

#include "meps/walk/one_step.hpp"

namespace meps {
namespace {

/// Whether the factors that have no bins are the ranges.
bool matches(const std::vector<Factor>& factors, const std::vector<Range>& ranges) {
    auto range = ranges.begin();
    for (const Factor& factor : factors) {
        if (factor.bins) continue;
        if (range == ranges.end() || factor.start != range->start || factor.size != range->size)
            return false;
        ++range;
    }
    return range == ranges.end();
}

void require_fit(const Agent& agent, const Task& task, bool uses_mask) {
    const Coupling* coupling = agent.coupling();
    if (!coupling || !matches(coupling->percepts().factors(), task.observation_ranges()) ||
        coupling->percepts().num_reals() != task.real_observation().size() ||
        !matches(coupling->actions(), task.action_ranges()))
        refuse("the agent's coupling does not match the task's spaces");
    std::size_t flags = 0;
    for (const Factor& factor : coupling->actions()) flags += factor.size;
    if (uses_mask && task.action_mask().size() != flags)
        refuse("use_mask is true, but the task's action_mask has ", task.action_mask().size(),
               " values and not ", flags);
}

/// Plays any agent through its own act and learn.
class WalkPlayer {
  public:
    WalkPlayer(Agent& agent, bool uses_mask, const WorkerStatus& status)
        : agent_(agent),
          coupling_(*agent.coupling()),
          uses_mask_(uses_mask),
          binned_(coupling_.percepts().factors().size()),
          action_(coupling_.actions().size()),
          check_([&status] { status.check(); }) {}

    void observe(const Task& task) { task_ = &task; }

    const Value* act() {
        const Value* observation = task_->observation().data();
        if (!task_->real_observation().empty()) {
            coupling_.percepts().bin(observation, task_->real_observation().data(), binned_.data());
            observation = binned_.data();
        }
        if (uses_mask_) coupling_.find_masked(task_->action_mask().data(), masked_);
        agent_.act(observation, action_.data(), masked_, check_);
        return action_.data();
    }

    void learn(double reward, const std::vector<double>& parts) {
        if (parts.empty() || agent_.num_layer_pairs() == 1) return agent_.learn(reward);
        agent_.learn(parts.data(), parts.size());
    }

    void end_episode(const Task&, bool /*truncated*/) { agent_.end_episode(); }
    void settle() {}

  private:
    Agent& agent_;
    const Coupling& coupling_;
    const Task* task_ = nullptr;
    bool uses_mask_;
    std::vector<Value> binned_, action_;
    Clips masked_;
    const Checkpoint check_;
};

/// Runs a copy of a bandit task some rounds ahead, and has the rows that it will need fetched from
/// main memory in time. It has no effect on results.
class RowPrefetcher {
  public:
    RowPrefetcher(const Agent& agent, const Task& task) : agent_(agent) {
        const bool outgrows_cache = agent.memory().edges().num_edges() >= 1 << 18;
        const bool is_foreseeable = task.is_bandit() && task.draws_from_own_stream();
        if (!is_foreseeable || !outgrows_cache || !task.real_observation().empty()) return;
        task_ = task.clone();
        for (int lead = 0; lead < 6; ++lead) task_->reset();
    }

    void advance() {
        if (task_) fetch();
    }

  private:
    [[gnu::noinline]] void fetch() {
        task_->reset();
        const Tails tails =
            agent_.coupling()->percepts().tails(task_->observation().data(), spare_);
        // The processor overlaps the fetches for many tails by itself.
        if (tails.count > 4) {
            task_ = nullptr;
            return;
        }
        for (const Index tail : tails) agent_.h_values().rows().prefetch(tail);
    }

    const Agent& agent_;
    std::unique_ptr<Task> task_;
    Configuration spare_;
};

/// Runs the fastest player that suits the agent. `actions` are its one_step_actions().
Record play(Agent& agent, const std::vector<Value>& actions, Task& task, const Plan& plan,
            WorkerStatus& status, const HistoryRecording* recording = nullptr) {
    RowPrefetcher prefetcher(agent, task);
    const auto run = [&](auto&& player) {
        const auto after_step = at_each(recording ? &recording->interval : nullptr, [&] {
            player.settle();
            recording->history.record(agent, &recording->interval);
        });
        if (!task.is_bandit()) return run_episodes(player, task, plan, status, after_step);
        return run_episodes<true>(player, task, plan, status,
                                  [&, after_step](double reward, bool ends) {
                                      prefetcher.advance();
                                      after_step(reward, ends);
                                  });
    };
    if (actions.empty() || plan.use_mask || !task.real_observation().empty())
        return run(WalkPlayer(agent, plan.use_mask, status));
    const Index heads = agent.memory().edges().num_heads();
    if (heads == 2) return run(OneStepPlayer<2>(agent, actions));
    return heads == 4 ? run(OneStepPlayer<4>(agent, actions))
                      : run(OneStepPlayer<0>(agent, actions));
}

}  // namespace

Record train(Agent& agent, Task& task, const Plan& plan, const Progress& progress,
             const HistoryRecording* recording) {
    require_fit(agent, task, plan.use_mask);
    const std::vector<Value> actions = one_step_actions(agent);
    return run_alone(
        plan, progress,
        [&](WorkerStatus& status) { return play(agent, actions, task, plan, status, recording); },
        [&] { agent.end_episode(); });
}

std::unique_ptr<Seat> seat_for(Agent& agent, const Task& task, bool uses_mask,
                               std::optional<std::size_t> episode) {
    require_fit(agent, task, uses_mask);
    if (!episode && !uses_mask && task.real_observation().empty())
        if (std::vector<Value> actions = one_step_actions(agent); !actions.empty()) {
            if (agent.memory().edges().num_heads() == 2)
                return std::make_unique<SeatOf<Agent, OneStepPlayer<2>>>(agent, 0, actions);
            return std::make_unique<SeatOf<Agent, OneStepPlayer<0>>>(agent, 0, actions);
        }
    // The walk limit bounds each turn, and the population looks for a stop between turns.
    static const WorkerStatus never_stopped;
    return std::make_unique<SeatOf<Agent, WalkPlayer>>(agent, episode.value_or(0), uses_mask,
                                                       never_stopped);
}

Record train_ensemble(const Agent& agent, const Task& task, const Plan& plan, std::size_t size,
                      std::uint64_t seed, std::size_t threads, const Progress& progress) {
    require_fit(agent, task, plan.use_mask);
    const std::vector<Value> actions = one_step_actions(agent);
    return run_ensemble(agent, task, plan, size, seed, threads, progress,
                        [&](Agent& member, Task& own, WorkerStatus& status) {
                            member.end_episode();
                            return play(member, actions, own, plan, status);
                        });
}

}  // namespace meps
