#include "meps/walk/training.hpp"

#include <algorithm>

namespace meps {
namespace {

bool matches(const std::vector<Factor>& factors, const std::vector<Range>& ranges) {
    return std::equal(factors.begin(), factors.end(), ranges.begin(), ranges.end(),
                      [](const Factor& factor, const Range& range) {
                          return factor.start == range.start && factor.size == range.size;
                      });
}

void require_fit(const Agent& agent, const Task& task) {
    if (!fits(agent, task)) refuse("the agent's coupling does not match the task's spaces");
}

[[gnu::flatten]] Record run(Agent& agent, Task& task, const Plan plan, Pulse& pulse) {
    Recorder recorder(plan);
    const Checkpoint check = [&] { pulse.check(); };
    const Clips unmasked;
    const std::vector<double>& parts = task.layer_rewards();
    const bool learns_parts = !parts.empty() && agent.memory().edges().num_pairs() > 1;
    const bool counts_episodes = plan.episodes != unlimited;
    std::vector<Value> action(task.action_ranges().size());

    std::uint64_t steps = 0;
    for (std::uint64_t episode = 0; episode < plan.episodes && steps < plan.steps; ++episode) {
        if (episode > 0) task.reset();
        const std::uint64_t last = steps + std::min(plan.time_limit, plan.steps - steps);
        for (bool over = false; !over;) {
            pulse.check();
            agent.act(task.observation().data(), action.data(), unmasked, check);
            const Outcome outcome = task.step(action.data());
            agent.learn(learns_parts ? parts.data() : &outcome.reward,
                        learns_parts ? parts.size() : 1);
            recorder.step(outcome.reward, parts);
            over = ++steps == last || outcome.terminated || outcome.truncated;
            if (over || !counts_episodes) pulse.advance();
        }
        agent.end_episode();
        recorder.end_episode();
    }
    return recorder.take();
}

template <class T>
void place(const std::vector<T>& part, std::size_t member, std::vector<T>& whole) {
    std::copy(part.begin(), part.end(), whole.data() + member * part.size());
}

}  // namespace

bool fits(const Agent& agent, const Task& task) {
    const Coupling* coupling = agent.coupling();
    return coupling && matches(coupling->percepts(), task.observation_ranges()) &&
           matches(coupling->actions(), task.action_ranges());
}

Record train(Agent& agent, Task& task, const Plan& plan, const Progress& progress) {
    require_fit(agent, task);
    Record record;
    try {
        run_workers(1, [&](Pulse& pulse) { record = run(agent, task, plan, pulse); }, progress);
    } catch (...) {
        agent.end_episode();
        throw;
    }
    return record;
}

Record train_ensemble(const Agent& agent, const Task& task, const Plan& plan, std::size_t size,
                      std::uint64_t seed, std::size_t threads, const Progress& progress) {
    require_fit(agent, task);
    plan.check(size);
    require_between("threads", static_cast<double>(threads), 1, max_threads);
    const bool by_steps = plan.episodes == unlimited && !plan.keeps_episodes;
    const bool by_episodes = plan.steps == unlimited && plan.window == unlimited && plan.keeps_episodes;
    if (!by_steps && !by_episodes)
        refuse("an ensemble keeps either the rewards of some steps or the returns of some episodes");

    Record all;
    if (by_steps) {
        all.rewards.resize(size * (plan.steps / plan.window));
    } else {
        all.returns.resize(size * plan.episodes);
        all.lengths.resize(all.returns.size());
        all.layer_rewards.resize(all.returns.size() * task.layer_rewards().size());
    }

    std::atomic<std::size_t> next{0};
    const auto work = [&](Pulse& pulse) {
        // Assigning to one agent again and again reuses its storage.
        std::optional<Agent> member;
        for (std::size_t index; (index = next++) < size;) {
            pulse.check();
            member = agent;
            member->reseed(derive_seed(seed, index, Role::agent));
            const std::unique_ptr<Task> own = task.clone();
            own->seed(derive_seed(seed, index, Role::environment));
            own->reset();
            const Record record = run(*member, *own, plan, pulse);
            place(record.rewards, index, all.rewards);
            place(record.returns, index, all.returns);
            place(record.lengths, index, all.lengths);
            place(record.layer_rewards, index, all.layer_rewards);
        }
    };
    run_workers(std::min(threads, size), work, progress);
    return all;
}

}  // namespace meps
