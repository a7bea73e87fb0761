// Several players who take turns in one task.
#pragma once

#include "meps/run/record.hpp"
#include "meps/run/task.hpp"
#include "meps/run/workers.hpp"

namespace meps {

/// An agent of any family, as one of the players uses it.
class Seat {
  public:
    virtual ~Seat() = default;
    /// Learns from the reward for the player's action before, if there was one, and then acts.
    virtual const Value* take_turn(const Task& task, const double* reward) = 0;
    virtual void end_episode(const Task& task, double reward, bool truncated) = 0;
};

/// A Seat for a player as run_episodes() takes it. Players who share an agent each have one of its
/// open episodes, and `episode` is its number.
template <class AnyAgent, class Player>
class SeatOf final : public Seat {
  public:
    template <class... Arguments>
    SeatOf(AnyAgent& agent, std::size_t episode, Arguments&&... arguments)
        : agent_(agent), episode_(episode), player_(agent, std::forward<Arguments>(arguments)...) {}

    const Value* take_turn(const Task& task, const double* reward) override {
        agent_.select_episode(episode_);
        player_.observe(task);
        if (reward) player_.learn(*reward, task.layer_rewards());
        return player_.act();
    }
    void end_episode(const Task& task, double reward, bool truncated) override {
        agent_.select_episode(episode_);
        player_.learn(reward, task.layer_rewards());
        player_.end_episode(task, truncated);
    }

  private:
    AnyAgent& agent_;
    std::size_t episode_;
    Player player_;
};

/// Plays episodes of `task`, which the caller has reset, and returns each player's record. If it
/// throws, the agents' episodes are left open.
///
/// The players take turns in their order. A step shows the next one its observation, and pays it
/// what it has earned since its last turn. Once a step has ended the episode, further steps ignore
/// their action, and only show and pay the other players.
std::vector<Record> train_population(const std::vector<Seat*>& seats, Task& task,
                                     std::uint64_t episodes, const Progress& progress = {});

}  // namespace meps
