// The episode loop, which every kind of agent shares.
#pragma once

#include "meps/run/course.hpp"
#include "meps/run/task.hpp"
#include "meps/run/workers.hpp"

namespace meps {

/// Whether a player never looks at the last observation of an episode that has terminated.
template <class Player>
inline constexpr bool ignores_last_observation = false;

/// Plays `task`, which the caller has reset, until the plan ends. It is a Task, or a wrapper with
/// the same reset(), step() and layer_rewards(). `status` counts steps if the plan limits them,
/// and else episodes. A player connects an agent to the loop, with these functions:
///
///     observe(task)       Notes what to act on. It comes before the learn() of the step before,
///                         so that the processor can overlap the two, and may use nothing learned.
///     act()               Returns a pointer to the action's values.
///     learn(reward, layer_rewards)
///     end_episode(task, truncated)
///                         After the last learn(), while the task shows its final observation. An
///                         episode that did not terminate is truncated, by the task or by the plan.
///
/// after_step(reward, ends) comes last. `ends` is false for an episode that the run's end cuts off.
///
/// If the plan has a course, this returns at each pause, with an empty record and between two
/// steps. The next call may bring a new player, so what outlasts a step belongs to the agent.
///
/// `is_bandit` may be true for a task that is one, if the player needs no final observation. The
/// task is then reset early, to keep the overlap, as it is after a termination if the player
/// ignores_last_observation.
template <bool is_bandit = false, class Player, class AnyTask, class AfterStep>
[[gnu::flatten, gnu::noinline]] Record run_episodes(Player& player, AnyTask& task, const Plan plan,
                                                    WorkerStatus& status, AfterStep after_step) {
    Course whole(plan);
    Course& course = plan.course ? *plan.course : whole;
    if (course.is_over) refuse("the run is over");
    const bool by_steps = plan.steps != unlimited;
    std::uint64_t steps = plan.steps - course.steps, episodes = plan.episodes - course.episodes;
    std::uint64_t& counted = by_steps ? steps : episodes;
    const bool pauses = !course.is_stopped && course.stretch < counted;
    counted = course.is_stopped ? 0 : std::min(counted, course.stretch);
    if (is_bandit) steps = std::min(steps, episodes);
    const std::uint64_t limit = std::min(plan.time_limit, plan.cut);
    const std::uint64_t given_steps = steps, given_episodes = episodes;
    std::uint64_t time = limit - course.elapsed;
    status.advance(by_steps ? course.steps : course.episodes);

    // On the stack, the compiler can keep its sums in registers.
    Recorder recorder = std::move(course.recorder);
    bool done = steps == 0 || episodes == 0;
    if (done && course.elapsed > 0) {
        recorder.end_episode();
        player.end_episode(task, true);
    }
    if (!done && course.steps > 0 && course.elapsed == 0) task.reset();
    if (!done) player.observe(task);
    while (!done) {
        status.check();
        const Outcome outcome = task.step(player.act());
        recorder.step(outcome.reward, task.layer_rewards());
        const bool ends = is_bandit || --time == 0 || outcome.terminated || outcome.truncated;
        if (!is_bandit && ends) {
            course.cuts += limit < plan.time_limit && !outcome.terminated && !outcome.truncated;
            time = limit;
            --episodes;
        }
        done = --steps == 0 || (!is_bandit && episodes == 0);
        const bool is_over = ends || (done && !pauses);
        if (is_over) recorder.end_episode();
        if (is_over || by_steps) status.advance();

        const bool is_early = is_bandit || (ignores_last_observation<Player> && outcome.terminated);
        if (is_early && !done) task.reset();
        if (!done && (is_early || !ends)) player.observe(task);
        player.learn(outcome.reward, task.layer_rewards());
        if (is_over) player.end_episode(task, !outcome.terminated);
        after_step(outcome.reward, ends);
        if (is_early || !ends || done) continue;
        task.reset();
        player.observe(task);
    }

    course.steps += given_steps - steps;
    course.episodes += is_bandit ? given_steps - steps : given_episodes - episodes;
    course.elapsed = limit - time;
    course.is_over = !pauses || course.episodes == plan.episodes;
    if (course.is_over) return recorder.take();
    course.recorder = std::move(recorder);
    return {};
}

}  // namespace meps
