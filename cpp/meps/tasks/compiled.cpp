#include "meps/tasks/compiled.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace meps {

using Result = Program::Result;

CompiledTask::CompiledTask(Program program, const Shape& shape, std::vector<double> state,
                           Value time_limit)
    : Task(shape.integers, shape.actions, {{0, std::numeric_limits<Value>::max()}}),
      program_(program),
      factors_(shape.actions.size()),
      time_limit_(time_limit),
      first_state_(std::move(state)),
      log_(std::max<std::size_t>(512, first_state_.size() / (1 + factors_)) * (1 + factors_)) {
    if (!program.reset || !program.step) refuse("a compiled task needs both of its functions");
    real_observation_.resize(shape.reals);
    action_mask_.assign(shape.mask, 1);
    real_hidden_ = first_state_;
}

void CompiledTask::seed(std::uint64_t seed) {
    Task::seed(seed);
    real_hidden_ = first_state_;
    log_.next = log_.end;
}

void CompiledTask::restore(const State& state) {
    Task::restore(state);
    log_.next = log_.end;
}

void CompiledTask::set_levels(std::vector<std::vector<double>> levels) {
    if (levels.size() != factors_) refuse("give levels for each of the action's factors");
    for (std::size_t i = 0; i < factors_; ++i)
        if (!levels[i].empty()) action_ranges_[i] = {0, static_cast<Value>(levels[i].size())};
    levels_ = std::move(levels);
}

void CompiledTask::start_log() {
    checkpoint_ = state();
    log_.next = log_.entries.data();
    log_.end = log_.next + log_.entries.size();
    frame_ = {static_cast<Value>(real_hidden_.size()),
              real_hidden_.data(),
              random_.words(),
              nullptr,
              observation_.data(),
              real_observation_.data(),
              action_mask_.data(),
              0};
}

template <bool is_reset>
inline Result CompiledTask::call(const Value* entry) {
    frame_.action = entry + 1;
    hidden_[0] = is_reset ? 0 : hidden_[0] + 1;
    return (is_reset ? program_.reset : program_.step)(&frame_);
}

void CompiledTask::reset() {
    Value* entry = next_entry();
    *entry = 1;
    if (call<true>(entry) == Result::failed) fail();
}

inline Outcome CompiledTask::finish_step(Value* entry) {
    *entry = 0;
    const Result result = call<false>(entry);
    if (result == Result::failed) fail();
    return {frame_.reward, result == Result::terminated,
            result == Result::truncated || hidden_[0] >= time_limit_};
}

Outcome CompiledTask::step(const Value* action) {
    Value* entry = next_entry();
    // Most actions are one integer, for which a loop or a call would cost more than the copy.
    entry[1] = action[0];
    for (std::size_t i = 1; i < factors_; ++i) entry[1 + i] = action[i];
    for (std::size_t i = 0; i < levels_.size(); ++i)
        if (!levels_[i].empty())
            std::memcpy(&entry[1 + i], &levels_[i][static_cast<std::size_t>(action[i])],
                        sizeof(Value));
    return finish_step(entry);
}

Outcome CompiledTask::step_exactly(const std::vector<Value>& words) {
    if (words.size() != factors_)
        refuse("the action has ", words.size(), " values; give ", factors_);
    Value* entry = next_entry();
    std::copy(words.begin(), words.end(), entry + 1);
    return finish_step(entry);
}

void CompiledTask::fail() {
    const Value* last = log_.next - 1 - factors_;
    restore(checkpoint_);
    start_log();
    for (const Value* entry = log_.entries.data(); entry != last; entry += 1 + factors_)
        *entry ? call<true>(entry) : call<false>(entry);
    log_.next = log_.end;
    ProgramFailure failure;
    failure.owner = program_.owner;
    failure.is_reset = *last;
    failure.state = real_hidden_;
    failure.random = random_.state();
    failure.action.assign(last + 1, last + 1 + factors_);
    throw failure;
}

}  // namespace meps
