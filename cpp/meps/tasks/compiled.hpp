// A task whose reset and step are machine code that a user's functions were compiled to.
#pragma once

#include <stdexcept>

#include "meps/run/task.hpp"

namespace meps {

struct Program {
    enum class Result : std::int32_t { failed, going_on, terminated, truncated };
    /// A function reads the action, changes the state and the random stream, and writes the rest. A
    /// word of the action is an integer, or the bits of a double.
    struct Frame {
        Value size;
        double* state;
        std::uint64_t* random;
        const Value* action;
        Value* integers;
        double* reals;
        std::uint8_t* mask;
        double reward;
    };
    /// One argument spares each call the copying of eight.
    using Function = Result (*)(Frame*);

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
        if (log_.next == log_.end) start_log();
        return std::exchange(log_.next, log_.next + 1 + factors_);
    }
    void start_log();
    template <bool is_reset>
    Program::Result call(const Value* entry);
    Outcome finish_step(Value* entry);
    [[noreturn, gnu::cold]] void fail();

    Program program_;
    std::size_t factors_;
    Value time_limit_;
    std::vector<double> first_state_;
    std::vector<std::vector<double>> levels_;
    Program::Frame frame_{};

    // A function may fail halfway through changing the state. To copy the state at every step would
    // be slow, so the calls since an occasional copy are logged, and repeated after a failure.
    State checkpoint_{};
    struct Log {
        explicit Log(std::size_t size) : entries(size) {}
        /// A copy counts as full, so that the task's first call points it and the frame anew.
        Log(const Log& other) : Log(other.entries.size()) {}
        Log& operator=(const Log&) = delete;

        std::vector<Value> entries;
        Value *next = nullptr, *end = nullptr;
    } log_;
};

}  // namespace meps
