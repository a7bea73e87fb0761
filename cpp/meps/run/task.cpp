#include "meps/run/task.hpp"

namespace meps {

Task::Task(std::vector<Range> observation_ranges, std::vector<Range> action_ranges,
           std::vector<Range> hidden_ranges, std::size_t reward_parts)
    : layer_rewards_(reward_parts),
      action_ranges_(std::move(action_ranges)),
      observation_ranges_(std::move(observation_ranges)),
      hidden_ranges_(std::move(hidden_ranges)) {
    for (const Range& range : observation_ranges_) observation_.push_back(range.start);
    for (const Range& range : hidden_ranges_) hidden_.push_back(range.start);
}

void Task::restore(const State& state) {
    require_within("the stored observation", state.observation, observation_ranges_);
    require_within("the stored state", state.hidden, hidden_ranges_);
    if (state.real_observation.size() != real_observation_.size() ||
        state.real_hidden.size() != real_hidden_.size() ||
        state.action_mask.size() != action_mask_.size())
        refuse("the stored state is that of another task");
    random_ = Random(state.random);
    observation_ = state.observation;
    hidden_ = state.hidden;
    real_observation_ = state.real_observation;
    action_mask_ = state.action_mask;
    real_hidden_ = state.real_hidden;
}

std::uint32_t Task::draw_below(std::uint32_t bound) {
    if (!source_.next_word) return static_cast<std::uint32_t>(random_.below(bound));
    for (;;) {
        const std::uint64_t product = std::uint64_t{source_.next_word(source_.state)} * bound;
        if (static_cast<std::uint32_t>(product) >= -bound % bound)
            return static_cast<std::uint32_t>(product >> 32);
    }
}

void require_within(const char* what, const std::vector<Value>& values,
                    const std::vector<Range>& ranges) {
    if (values.size() != ranges.size())
        refuse(what, " has ", values.size(), " values; give ", ranges.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        const Value last = ranges[i].start + (ranges[i].size - 1);
        if (values[i] < ranges[i].start || values[i] > last)
            refuse(what, " holds ", values[i], "; give a value from ", ranges[i].start, " to ",
                   last);
    }
}

}  // namespace meps
