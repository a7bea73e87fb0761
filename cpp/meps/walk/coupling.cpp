#include "meps/walk/coupling.hpp"

#include <algorithm>

namespace meps {
namespace {

bool by_clip(const Factor& a, const Factor& b) { return a.first_clip < b.first_clip; }

/// Returns the range of clips that the factors span.
std::pair<Clip, Clip> checked_span(std::vector<Factor> factors, Clip num_clips) {
    if (factors.empty()) refuse("a coupling needs a factor on each side");
    std::sort(factors.begin(), factors.end(), by_clip);
    Index end = 0;
    for (const Factor& factor : factors) {
        const bool has_values = factor.flag ? factor.size == 2 && factor.start == 0 : factor.size > 0;
        if (!has_values || factor.start < -Value{max_sets} || factor.start > Value{max_sets})
            refuse("'", factor.name, "' has no values, or values beyond 2^62");
        if (factor.first_clip < end || Index{factor.first_clip} + factor.num_clips() > num_clips)
            refuse("'", factor.name, "' needs clips of its own within the memory");
        end = factor.first_clip + factor.num_clips();
    }
    return {factors.front().first_clip, static_cast<Clip>(end)};
}

}  // namespace

Coupling::Coupling(std::shared_ptr<const Memory> memory, std::vector<Factor> percepts,
                   std::vector<Factor> actions, bool guesses)
    : memory_(std::move(memory)),
      percepts_(std::move(percepts)),
      actions_(std::move(actions)),
      guesses_(guesses),
      percepts_ascend_(std::is_sorted(percepts_.begin(), percepts_.end(), by_clip)) {
    if (!memory_) refuse("a coupling needs a memory");
    checked_span(percepts_, memory_->edges().num_clips());
    const auto [first, end] = checked_span(actions_, memory_->edges().num_clips());
    first_read_ = first;
    readouts_.resize(end - first);
    for (std::uint32_t number = 0; number < actions_.size(); ++number) {
        const Factor& factor = actions_[number];
        blank_.push_back(factor.flag ? 0 : unset);
        num_to_fill_ += !factor.flag;
        for (Clip i = 0; i < factor.num_clips(); ++i) {
            const Clip clip = factor.first_clip + i;
            const Value value = factor.flag ? 1 : factor.start + i;
            readouts_[clip - first] = Readout{value, number, memory_->is_action(clip)};
            reads_hidden_ |= !memory_->is_action(clip);
        }
    }
    table_percepts();
}

void Coupling::table_percepts() {
    Index count = 1;
    for (const Factor& factor : percepts_)
        if ((count *= factor.size) > max_tabled_configurations) return;
    std::vector<Configuration> table(count);
    std::vector<Value> observation(percepts_.size());
    std::size_t budget = max_tabled_tails;
    for (Index number = 0; number < count; ++number) {
        Index digits = number;
        for (std::size_t i = percepts_.size(); i-- > 0; digits /= percepts_[i].size)
            observation[i] = percepts_[i].start + static_cast<Value>(digits % percepts_[i].size);
        percept_clips(observation.data(), table[number].clips);
        if (!memory_->try_start(table[number], budget)) return;
        budget -= table[number].tails.size();
    }
    table_ = std::move(table);
}

void Coupling::percept_clips(const Value* observation, Clips& clips) const {
    clips.clear();
    for (const Factor& factor : percepts_) {
        const Clip value = offset(factor, *observation++);
        if (!factor.flag) {
            clips.push_back(factor.first_clip + value);
        } else if (value == 1) {
            clips.push_back(factor.first_clip);
        }
    }
    if (!percepts_ascend_) std::sort(clips.begin(), clips.end());
}

const Configuration& Coupling::excite(const Value* observation, Configuration& spare) const {
    percept_clips(observation, spare.clips);
    memory_->start(spare);
    return spare;
}

void Coupling::decode(const Clips& clips, Value* action) const {
    require_clips(clips, memory_->edges().num_clips());
    std::copy(blank_.begin(), blank_.end(), action);
    std::size_t filled = 0;
    for (const Clip clip : clips) filled += read(clip, memory_->is_action(clip), action);
    if (filled < num_to_fill_) report_missing(clips, action);
}

void Coupling::guess(const Clips& masked, Random& random, Value* action) const {
    for (const Factor& factor : actions_) {
        const auto begin = std::lower_bound(masked.begin(), masked.end(), factor.first_clip);
        const auto end = std::lower_bound(begin, masked.end(), factor.first_clip + factor.num_clips());
        const Index allowed = factor.size - static_cast<Index>(end - begin);
        if (allowed == 0) refuse("the mask allows no value of '", factor.name, "'");
        Index value = random.below(allowed);
        if (!factor.flag)
            for (auto gap = begin; gap != end; ++gap) value += *gap - factor.first_clip <= value;
        *action++ = factor.start + static_cast<Value>(value);
    }
}

void Coupling::report_value(const Factor& factor, Value value) {
    refuse("the observation has ", factor.name, " = ", value, "; its values run from ",
           factor.start, " to ", factor.start + factor.size - 1);
}

void Coupling::report_clash(Clip clip, Value earlier) const {
    const Factor& factor = actions_[readouts_[clip - first_read_].factor];
    const Clip other = factor.first_clip + static_cast<Clip>(earlier - factor.start);
    throw WalkError(
        "the walk excited {}, but an action has one value for each factor; couple out with "
        "\"first\", or read out a some-of group",
        {std::min(clip, other), std::max(clip, other)});
}

void Coupling::report_missing(const Clips& end, const Value* action) const {
    const auto missing = std::find(action, action + actions_.size(), unset) - action;
    throw WalkError("the walk ended at {} without a value for '" +
                        actions_[static_cast<std::size_t>(missing)].name +
                        "'; make that group required",
                    end);
}

}  // namespace meps
