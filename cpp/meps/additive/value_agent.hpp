// The agent that acts by an additive memory, and learns its values by temporal differences.
#pragma once

#include "meps/additive/learner.hpp"

namespace meps::additive {

/// Where its tail is excited, only the heads that it keeps stay allowed. It leaves a part of the
/// action alone if none would be left there.
struct Guard {
    Listed tail;
    /// By head.
    std::vector<std::uint8_t> keeps;
};

/// An observation has a number for each observable, and a mask is as Task::action_mask(), or empty.
/// A call that is refused changes nothing.
class ValueAgent {
  public:
    ValueAgent(std::shared_ptr<const Design> design, std::uint64_t seed);
    /// One that has the h-values of `memory`, as after so many steps, and has stored none of those.
    ValueAgent(std::shared_ptr<const Design> design, Memory memory, std::uint64_t steps,
               std::uint64_t seed);
    static ValueAgent restored(std::shared_ptr<const Design> design, Archive& archive);
    void save(Archive& archive) const;

    /// Returns a value for each factor, which holds until the next call.
    const std::vector<Value>& act(const double* observation, const std::vector<std::uint8_t>& mask);
    /// Adds to the reward of the latest action.
    void learn(double reward);
    /// `observation` may be null.
    void end_episode(const double* observation, bool truncated);
    /// The three calls above then refer to this one of several open episodes.
    void select_episode(std::size_t index);
    /// Ends all open episodes as truncated.
    void abandon_episodes();

    /// How act() chooses. It goes on with `repeated` by the chance `repeats`. If not, it takes a
    /// random action by the chance `explores`, and else for each part one of the `best` heads.
    struct Choice {
        double repeats = 0, explores = 0;
        std::vector<Head> repeated;
        std::vector<std::uint8_t> allowed, best;
    };
    Choice choice(const double* observation, const std::vector<std::uint8_t>& mask) const;
    /// Writes Memory::values(), but minus infinity for the heads that are not allowed.
    void allowed_values(const double* observation, const std::vector<std::uint8_t>& mask,
                        double* by_head);
    /// One of each family.
    std::vector<Tail> excited(const double* observation) const;

    /// They apply in turn, after the mask. Like take_first_of_ties(), they are the owner's to
    /// store.
    void set_guards(std::vector<Guard> guards);
    void set_h(Tail tail, Head head, double h);
    /// Has a frozen agent take the first of equally good heads, and draw no random number.
    void take_first_of_ties() { takes_first_ = true; }

    const std::shared_ptr<const Design>& design() const { return design_; }
    const Memory& memory() const { return learner_.memory(); }
    const Steps& stored_steps() const { return learner_.stored_steps(); }
    std::uint64_t steps() const { return steps_; }
    /// A frozen agent takes the best action by its h-values.
    void set_learning(bool learning) { learning_ = explores_ = learning; }
    /// Has a frozen agent act as it does while it learns, for an evaluation.
    void explore() { explores_ = true; }
    Random& random() { return random_; }
    void reseed(std::uint64_t seed) { random_ = Random(seed, Role::agent); }

  private:
    struct Episode {
        /// Since the latest piece that was learned.
        Steps steps;
        std::vector<Head> action;
        /// How often in a row it has taken that action to explore.
        std::uint64_t run = 0;
        bool is_rewarded = false;
        /// Whether the agent has played frozen since, so that the steps do not lead to the next.
        bool is_interrupted = false;
    };

    Episode new_episode() const;
    /// Checks an observation, and writes it in the form that is stored.
    void read(const double* observation, std::vector<double>& into) const;
    /// Returns `allowed` as the mask and the guards set it, or null if there are none of either.
    const std::uint8_t* allow(const double* observation, const std::vector<std::uint8_t>& mask,
                              std::vector<std::uint8_t>& allowed) const;
    double chance_to_repeat(const Episode& episode, const std::uint8_t* allowed) const;
    double chance_to_explore() const;
    void choose(Episode& episode, const std::uint8_t* allowed);
    /// Learns the open steps, and clears them. `observation` is null, or `observation_`.
    void learn_open(Episode& episode, const double* observation, bool truncated);
    void exchange(Archive& archive);

    std::shared_ptr<const Design> design_;
    Learner learner_;
    Random random_;
    std::vector<Episode> episodes_;
    std::size_t selected_ = 0;
    std::uint64_t steps_;
    bool learning_ = true, explores_ = true, takes_first_ = false;
    std::vector<Guard> guards_;

    // Room to work in.
    std::vector<double> observation_, values_;
    std::vector<std::uint8_t> allowed_;
    std::vector<Tail> excited_;
    std::vector<Value> action_;
    Sums sums_;
};

}  // namespace meps::additive
