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
      log_(std::max<std::size_t>(512, first_state_.size() / (1 + factors_)) * (1 + factors_)),
      logged_(log_.size()) {
    if (!program.reset || !program.step) refuse("a compiled task needs both of its functions");
    real_observation_.resize(shape.reals);
    action_mask_.assign(shape.mask, 1);
    real_hidden_ = first_state_;
}

void CompiledTask::seed(std::uint64_t seed) {
    Task::seed(seed);
    real_hidden_ = first_state_;
    logged_ = log_.size();
}

void CompiledTask::restore(const State& state) {
    Task::restore(state);
    logged_ = log_.size();
}

void CompiledTask::set_levels(std::vector<std::vector<double>> levels) {
    if (levels.size() != factors_) refuse("give levels for each of the action's factors");
    for (std::size_t i = 0; i < factors_; ++i)
        if (!levels[i].empty()) action_ranges_[i] = {0, static_cast<Value>(levels[i].size())};
    levels_ = std::move(levels);
}

void CompiledTask::start_log() {
    checkpoint_ = state();
    logged_ = 0;
}

inline Result CompiledTask::call(const Value* entry) {
    const Result result = (*entry ? program_.reset : program_.step)(
        static_cast<Value>(real_hidden_.size()), real_hidden_.data(), random_.words(), entry + 1,
        observation_.data(), real_observation_.data(), action_mask_.data(), &reward_);
    hidden_[0] = *entry ? 0 : hidden_[0] + 1;
    return result;
}

void CompiledTask::reset() {
    Value* entry = next_entry();
    *entry = 1;
    if (call(entry) == Result::failed) fail();
}

inline Outcome CompiledTask::finish_step(Value* entry) {
    *entry = 0;
    const Result result = call(entry);
    if (result == Result::failed) fail();
    return {reward_, result == Result::terminated,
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
    const std::size_t last = logged_ - 1 - factors_;
    restore(checkpoint_);
    for (std::size_t at = 0; at < last; at += 1 + factors_) call(&log_[at]);
    ProgramFailure failure;
    failure.owner = program_.owner;
    failure.is_reset = log_[last];
    failure.state = real_hidden_;
    failure.random = random_.state();
    failure.action.assign(&log_[last] + 1, &log_[last] + 1 + factors_);
    throw failure;
}

}  // namespace meps
