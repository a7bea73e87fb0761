// An environment that the training loop can run without leaving C++.
#pragma once

#include "meps/util/random.hpp"

namespace meps {

/// The values start .. start + size - 1 of one factor.
struct Range {
    Value start, size;
};

struct Outcome {
    double reward;
    /// Nothing follows a terminated episode. A truncated one was cut off, and would have gone on.
    bool terminated, truncated;
};

/// Another library's generator: next(state) is uniform on [0, 1), and next_word(state) on 32 bits.
struct UniformSource {
    double (*next)(void*) = nullptr;
    void* state = nullptr;
    std::uint32_t (*next_word)(void*) = nullptr;
};

/// A subclass that has real observations, a real hidden state or a mask gives those vectors their
/// size in its constructor. After that, reset() and step() change all vectors in place.
class Task {
  public:
    virtual ~Task() = default;
    virtual std::unique_ptr<Task> clone() const = 0;

    /// Starts an episode, and leaves layer_rewards() as they are.
    virtual void reset() = 0;
    /// `action` has a value within each of action_ranges().
    virtual Outcome step(const Value* action) = 0;

    /// Whether every episode is one step, and no action bears on the observations to come.
    virtual bool is_bandit() const { return false; }

    virtual void seed(std::uint64_t seed) {
        random_ = Random(seed, Role::environment);
        source_ = {};
    }
    /// Until seed(), draw_uniform() and draw_below() use `source`, in copies of the task too.
    void draw_from(UniformSource source) { source_ = source; }
    bool draws_from_own_stream() const { return !source_.next; }

    const std::vector<Range>& observation_ranges() const { return observation_ranges_; }
    const std::vector<Range>& action_ranges() const { return action_ranges_; }
    /// The observation has an integer within each of observation_ranges(), and any real numbers.
    const std::vector<Value>& observation() const { return observation_; }
    const std::vector<double>& real_observation() const { return real_observation_; }
    /// For each value of each action range in turn, 1 if it is allowed now and else 0. Empty if the
    /// task has no mask.
    const std::vector<std::uint8_t>& action_mask() const { return action_mask_; }
    /// The parts of the latest reward, by pair of layers. Empty if rewards have no parts.
    const std::vector<double>& layer_rewards() const { return layer_rewards_; }

    /// All that reset() and step() change, for copies in other processes.
    struct State {
        Random::State random;
        std::vector<Value> observation, hidden;
        std::vector<double> real_observation{};
        std::vector<std::uint8_t> action_mask{};
        std::vector<double> real_hidden{};
    };
    State state() const {
        return State{random_.state(),   observation_, hidden_,
                     real_observation_, action_mask_, real_hidden_};
    }
    virtual void restore(const State& state);

  protected:
    /// `hidden_ranges` describes the state that the observation does not show.
    Task(std::vector<Range> observation_ranges, std::vector<Range> action_ranges,
         std::vector<Range> hidden_ranges = {}, std::size_t reward_parts = 0);

    double draw_uniform() { return source_.next ? source_.next(source_.state) : random_.uniform(); }
    /// Uniform on 0 .. bound - 1, as NumPy's `integers` draws it.
    std::uint32_t draw_below(std::uint32_t bound);

    Random random_{0, Role::environment};
    std::vector<Value> observation_, hidden_;
    std::vector<double> real_observation_, real_hidden_, layer_rewards_;
    std::vector<std::uint8_t> action_mask_;
    std::vector<Range> action_ranges_;

  private:
    std::vector<Range> observation_ranges_, hidden_ranges_;
    UniformSource source_;
};

/// Refuses values that are not one within each range. `what` names them in the message.
void require_within(const char* what, const std::vector<Value>& values,
                    const std::vector<Range>& ranges);

}  // namespace meps
