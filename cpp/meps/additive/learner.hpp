// Learns the values of actions from pieces of episodes, by temporal differences.
#pragma once

#include "meps/additive/estimates.hpp"
#include "meps/additive/layout_choice.hpp"

namespace meps::additive {

/// What an agent is made for, and with. It never changes, and copies share it.
struct Design {
    Design(std::vector<Observable> observed, std::vector<ActionFactor> acted, double discount_rate,
           TailLimits tail_limits);

    std::vector<Observable> observables;
    Heads heads;
    double discount;
    TailLimits limits;
};

class Learner {
  public:
    /// It starts from the values in `memory`.
    Learner(std::shared_ptr<const Design> design, Memory memory);

    const Memory& memory() const { return memory_; }
    const Steps& stored_steps() const { return steps_; }
    /// Writes the values by which an agent explores: the latest estimates, with a bonus for
    /// novelty. `tails` and `sums` are the caller's room to work in.
    void guide(const double* observation, std::vector<Tail>& tails, Sums& sums) const;

    /// Allows just the heads that all excited tails have seen taken, in each part that has any.
    void allow_tried(const double* observation, std::vector<std::uint8_t>& allowed) const;

    /// Learns from a piece, stores it, and replays others. In between it draws new tails when they
    /// are due, and brings the h-values up to date.
    void learn(const Steps& piece, Random& random);

    /// Sets the estimate too, so that learning goes on from this value.
    void set_h(Tail tail, Head head, float h);

    /// Of all but the memory.
    void exchange(Archive& archive);

  private:
    void note_rewards(const Steps& piece);
    double novelty_bonus() const;
    void excite(Steps::Piece piece, bool is_new);
    /// Calls visit(step, tails, target, value) for each step that has an action, last first. It
    /// may change `sums_`, and the steps before then build on that.
    template <class Visit>
    void for_each_return(Steps::Piece piece, Visit visit);
    void measure_importance(Steps::Piece piece, Random& random);
    void update(Steps::Piece piece, bool is_new);
    void average();

    std::shared_ptr<const Design> design_;
    Memory memory_;
    Estimates estimates_;
    Steps steps_;
    Importance importance_;
    std::uint64_t learned_ = 0, averaged_at_ = 0, next_drawing_;
    /// How often a step has shown that actions can matter.
    std::uint64_t surprises_ = 0;
    double first_reward_ = 0, largest_reward_ = 0, squared_error_ = 0, owed_replay_ = 0;

    // Room to work in.
    std::vector<Tail> excited_;
    Sums sums_;
};

}  // namespace meps::additive
