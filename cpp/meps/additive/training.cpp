#include "meps/additive/training.hpp"

namespace meps::additive {
namespace {

void require_fit(const Design& design, const Task& task, bool uses_mask) {
    const std::vector<Observable>& observables = design.observables;
    const auto reals = static_cast<std::size_t>(std::count_if(
        observables.begin(), observables.end(), [](const auto& each) { return each.size == 0; }));
    const auto& factors = design.heads.factors();
    const auto is_same = [](const ActionFactor& factor, const Range& range) {
        return factor.start == range.start && factor.size == range.size;
    };
    if (reals != task.real_observation().size() ||
        observables.size() - reals != task.observation().size() ||
        !std::equal(factors.begin(), factors.end(), task.action_ranges().begin(),
                    task.action_ranges().end(), is_same))
        refuse("the agent does not match the task's spaces");
    if (uses_mask && task.action_mask().empty())
        refuse("use_mask is true, but the task has no action_mask");
}

class ValuePlayer {
  public:
    ValuePlayer(ValueAgent& agent, bool uses_mask, Trace* trace)
        : agent_(agent),
          uses_mask_(uses_mask),
          trace_(trace),
          numbers_(agent.design()->observables.size()) {}

    void observe(const Task& task) { task_ = &task; }
    const Value* act() {
        const double* seen = numbers(*task_);
        const std::vector<std::uint8_t>& mask = uses_mask_ ? task_->action_mask() : no_mask_;
        if (trace_) {
            trace_->numbers.insert(trace_->numbers.end(), seen, seen + numbers_.size());
            trace_->masks.insert(trace_->masks.end(), mask.begin(), mask.end());
        }
        return agent_.act(seen, mask).data();
    }
    void learn(double reward, const std::vector<double>& /*parts*/) { agent_.learn(reward); }
    void end_episode(const Task& task, bool truncated) {
        agent_.end_episode(truncated ? numbers(task) : nullptr, truncated);
    }

  private:
    const double* numbers(const Task& task) {
        if (task.observation().empty()) return task.real_observation().data();
        const Value* integer = task.observation().data();
        const double* real = task.real_observation().data();
        double* number = numbers_.data();
        for (const Observable& each : agent_.design()->observables)
            *number++ = each.size > 0 ? static_cast<double>(*integer++) : *real++;
        return numbers_.data();
    }

    ValueAgent& agent_;
    const Task* task_ = nullptr;
    const bool uses_mask_;
    Trace* const trace_;
    const std::vector<std::uint8_t> no_mask_;
    std::vector<double> numbers_;
};

Record play(ValueAgent& agent, Task& task, const Plan& plan, WorkerStatus& status,
            Interval* interval, const std::function<void()>& add_leaf, Trace* trace) {
    ValuePlayer player(agent, plan.use_mask, trace);
    return run_episodes(player, task, plan, status, at_each(interval, std::cref(add_leaf)));
}

}  // namespace

Record train(ValueAgent& agent, Task& task, const Plan& plan, const Progress& progress,
             Interval* interval, const std::function<void()>& add_leaf, Trace* trace) {
    require_fit(*agent.design(), task, plan.use_mask);
    // Traced runs come in thousands, and on a busy machine a thread would take longer to start.
    const double longest = static_cast<double>(std::min(plan.time_limit, plan.cut));
    if (trace && longest * static_cast<double>(plan.episodes) < 1e6) {
        WorkerStatus status;
        return play(agent, task, plan, status, interval, add_leaf, trace);
    }
    return run_alone(
        plan, progress,
        [&](WorkerStatus& status) {
            return play(agent, task, plan, status, interval, add_leaf, trace);
        },
        [&] { agent.abandon_episodes(); });
}

std::unique_ptr<Seat> seat_for(ValueAgent& agent, const Task& task, bool uses_mask,
                               std::optional<std::size_t> episode) {
    require_fit(*agent.design(), task, uses_mask);
    return std::make_unique<SeatOf<ValueAgent, ValuePlayer>>(agent, episode.value_or(0), uses_mask,
                                                             nullptr);
}

Record train_ensemble(const ValueAgent& agent, const Task& task, const Plan& plan, std::size_t size,
                      std::uint64_t seed, std::size_t threads, const Progress& progress) {
    require_fit(*agent.design(), task, plan.use_mask);
    return run_ensemble(agent, task, plan, size, seed, threads, progress,
                        [&](ValueAgent& member, Task& own, WorkerStatus& status) {
                            member.abandon_episodes();
                            return play(member, own, plan, status, nullptr, {}, nullptr);
                        });
}

}  // namespace meps::additive
