#include "meps/experts/training.hpp"

#include <numeric>

namespace meps::experts {
namespace {

void require_fit(const Hierarchy& hierarchy, const Actor& actor, const Task& task,
                 const Plan& plan) {
    actor.actuators.require_fit(hierarchy);
    std::size_t seen = task.real_observation().size();
    for (const Range& range : task.observation_ranges())
        seen += static_cast<std::size_t>(range.size);
    std::vector<std::size_t> factors;
    for (const Range& range : task.action_ranges())
        factors.push_back(static_cast<std::size_t>(range.size));
    if (seen + hierarchy.actuators() != hierarchy.input_size() || factors.empty() ||
        factors != actor.actuators.factors || actor.acted.size() != hierarchy.actuators() ||
        (!actor.seen.empty() && actor.seen.size() != seen))
        refuse("the agent does not match the task's spaces");
    if (plan.use_mask && task.action_mask().size() != hierarchy.actuators())
        refuse("use_mask is true, but the task has no mask for these actions");
}

class Player {
  public:
    Player(Hierarchy& hierarchy, Actor& actor, bool uses_mask)
        : hierarchy_(hierarchy),
          actor_(actor),
          uses_mask_(uses_mask),
          action_(actor.actuators.factors.size()) {}

    void observe(const Task& task) { task_ = &task; }

    const Value* act() {
        see(*task_);
        take_in();
        if (uses_mask_) actor_.allowed = task_->action_mask();
        actor_.actuators.weigh(hierarchy_, uses_mask_ ? actor_.allowed.data() : nullptr, weights_);
        actor_.actuators.draw(weights_, actor_.random, action_.data());
        std::fill(actor_.acted.begin(), actor_.acted.end(), 0.0);
        double* acted = actor_.acted.data();
        for (std::size_t i = 0; i < action_.size(); ++i) {
            const Range& range = task_->action_ranges()[i];
            acted[action_[i]] = 1;
            acted += range.size;
            action_[i] += range.start;
        }
        return action_.data();
    }

    void learn(double reward, const std::vector<double>& parts) {
        actor_.reward += parts.empty() ? reward : std::accumulate(parts.begin(), parts.end(), 0.0);
    }

    void end_episode(const Task& task, bool /*truncated*/) {
        see(task);
        abandon();
    }

    /// Ends the open episode, if any, as if the last observation had stayed.
    void abandon() {
        if (actor_.seen.empty()) return;
        take_in();
        hierarchy_.end(actor_.learns);
        actor_.seen.clear();
        actor_.allowed.clear();
        std::fill(actor_.acted.begin(), actor_.acted.end(), 0.0);
    }

  private:
    void see(const Task& task) {
        actor_.seen.assign(hierarchy_.input_size() - hierarchy_.actuators(), 0);
        float* next = actor_.seen.data();
        for (std::size_t i = 0; i < task.observation().size(); ++i) {
            const Range& range = task.observation_ranges()[i];
            next[task.observation()[i] - range.start] = 1;
            next += range.size;
        }
        for (const double value : task.real_observation())
            *next++ = static_cast<float>(std::clamp<double>(value, -max_value, max_value));
    }

    void take_in() {
        input_ = actor_.seen;
        for (const double each : actor_.acted)
            input_.push_back(static_cast<float>(actor_.actuators.weight * each));
        try {
            hierarchy_.step(input_.data(), {std::exchange(actor_.reward, 0), actor_.learns, false});
        } catch (...) {
            // Or ending the episode would offer the refused observation again.
            actor_.seen.clear();
            hierarchy_.end(actor_.learns);
            std::fill(actor_.acted.begin(), actor_.acted.end(), 0.0);
            throw;
        }
    }

    Hierarchy& hierarchy_;
    Actor& actor_;
    const Task* task_ = nullptr;
    bool uses_mask_;
    std::vector<Value> action_;
    std::vector<float> input_;
    std::vector<double> weights_;
};

struct Member {
    Hierarchy hierarchy;
    Actor actor;

    void reseed(std::uint64_t seed) {
        hierarchy.reseed(seed);
        actor.random = Random(seed, Role::agent);
    }
};

Record play(Player& player, Task& task, const Plan& plan, WorkerStatus& status) {
    return run_episodes(player, task, plan, status, [](double, bool) {});
}

}  // namespace

Record train(Hierarchy& hierarchy, Actor& actor, Task& task, const Plan& plan,
             const Progress& progress) {
    require_fit(hierarchy, actor, task, plan);
    Player player(hierarchy, actor, plan.use_mask);
    return run_alone(
        plan, progress, [&](WorkerStatus& status) { return play(player, task, plan, status); },
        [&] { player.abandon(); });
}

Record train_ensemble(const Hierarchy& hierarchy, const Actor& actor, const Task& task,
                      const Plan& plan, std::size_t size, std::uint64_t seed, std::size_t threads,
                      const Progress& progress) {
    require_fit(hierarchy, actor, task, plan);
    return run_ensemble(Member{hierarchy, actor}, task, plan, size, seed, threads, progress,
                        [&](Member& member, Task& own, WorkerStatus& status) {
                            Player player(member.hierarchy, member.actor, plan.use_mask);
                            player.abandon();
                            return play(player, own, plan, status);
                        });
}

}  // namespace meps::experts
