// A task whose reset and step are machine code that a user's functions were compiled to.
#pragma once

#include <stdexcept>

#include "meps/run/task.hpp"

namespace meps {

struct Program {
    enum class Result : std::int32_t { failed, going_on, terminated, truncated };
    /// It reads the action, changes the state and the random stream, and writes the rest. A word of
    /// the action is an integer, or the bits of a double.
    using Function = Result (*)(Value size, double* state, std::uint64_t* random,
                                const Value* action, Value* integers, double* reals,
                                std::uint8_t* mask, double* reward);

    Function reset, step;
    /// Whoever made it, for a failure to name.
    void* owner;
};

/// Has all that the failed call was given, so that the owner can repeat it and say what is wrong.
struct ProgramFailure : std::runtime_error {
    ProgramFailure() : std::runtime_error("a compiled function has failed") {}

    void* owner = nullptr;
    bool is_reset = false;
    std::vector<double> state;
    Random::State random{};
    std::vector<Value> action;
};

/// A call that fails throws ProgramFailure, and leaves the task as it was before that call.
class CompiledTask final : public Task {
  public:
    struct Shape {
        std::vector<Range> integers, actions;
        std::size_t reals, mask;
    };

    /// It truncates an episode after `time_limit` steps.
    CompiledTask(Program program, const Shape& shape, std::vector<double> state, Value time_limit);

    std::unique_ptr<Task> clone() const override { return std::make_unique<CompiledTask>(*this); }
    void reset() override;
    Outcome step(const Value* action) override;
    /// Takes the words of the action as the program does.
    Outcome step_exactly(const std::vector<Value>& words);

    /// It also returns to the first state, so that the seed alone decides what follows.
    void seed(std::uint64_t seed) override;
    void restore(const State& state) override;
    /// For each factor of the action, the real numbers that its values stand for, if any.
    void set_levels(std::vector<std::vector<double>> levels);

  private:
    /// Returns the place in the log for the next call: whether it is a reset, and then its action.
    Value* next_entry() {
        if (logged_ == log_.size()) start_log();
        return &log_[std::exchange(logged_, logged_ + 1 + factors_)];
    }
    void start_log();
    Program::Result call(const Value* entry);
    Outcome finish_step(Value* entry);
    [[noreturn, gnu::cold]] void fail();

    Program program_;
    std::size_t factors_;
    Value time_limit_;
    std::vector<double> first_state_;
    std::vector<std::vector<double>> levels_;
    double reward_ = 0;

    // A function may fail halfway through changing the state. To copy the state at every step would
    // be slow, so the calls since an occasional copy are logged, and repeated after a failure.
    State checkpoint_{};
    std::vector<Value> log_;
    std::size_t logged_;
};

}  // namespace meps
