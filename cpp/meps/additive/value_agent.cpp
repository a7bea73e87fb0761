#include "meps/additive/value_agent.hpp"

#include "meps/additive/tuning.hpp"

namespace meps::additive {
namespace {

/// Holds the longest piece, with the observation that follows it.
constexpr std::size_t open_steps = 64;

Memory first_memory(const Design& design, std::uint64_t seed) {
    const std::size_t count = design.observables.size(), blocks = design.heads.blocks();
    Random random(seed, Role::thought);
    return Memory(draw_layout(design.observables, design.limits, blocks,
                              Steps(count, design.heads, 1), Importance(count), random),
                  blocks);
}

}  // namespace

ValueAgent::ValueAgent(std::shared_ptr<const Design> design, std::uint64_t seed)
    // The first tails do not depend on the seed, so that a reseeded copy equals a new agent.
    : ValueAgent(design, first_memory(present(design), 0), 0, seed) {}

ValueAgent::ValueAgent(std::shared_ptr<const Design> design, Memory memory, std::uint64_t steps,
                       std::uint64_t seed)
    : design_(std::move(design)),
      learner_(design_, std::move(memory)),
      random_(seed, Role::agent),
      episodes_{new_episode()},
      steps_(steps),
      values_(design_->heads.size()),
      action_(design_->heads.factors().size()),
      sums_(design_->heads.size()) {}

ValueAgent::Episode ValueAgent::new_episode() const {
    Episode episode{Steps(design_->observables.size(), design_->heads, open_steps), {}};
    for (const Heads::Part& part : design_->heads.parts()) episode.action.push_back(part.first);
    return episode;
}

void ValueAgent::read(const double* observation, std::vector<double>& into) const {
    into.resize(design_->observables.size());
    for (std::size_t i = 0; i < into.size(); ++i) {
        const Observable& observable = design_->observables[i];
        const double value = observation[i], offset = value - static_cast<double>(observable.start);
        if (std::isnan(value) || (std::isinf(value) && !observable.is_unbounded))
            refuse("number ", i, " of the observation is ", value, "; give a finite one");
        if (observable.size > 0 && !(offset >= 0 && offset < static_cast<double>(observable.size) &&
                                     offset == static_cast<double>(static_cast<Value>(offset))))
            refuse("number ", i, " of the observation is ", value, ", which its space lacks");
        // Adding 0 turns -0 into 0, which a lookup would tell apart.
        into[i] = std::clamp(value, -max_observed, max_observed) + 0.0;
    }
}

void ValueAgent::set_guards(std::vector<Guard> guards) {
    for (const Guard& guard : guards) {
        require_known(guard.tail, design_->observables.size());
        if (guard.keeps.size() != design_->heads.size())
            refuse("a guard needs a flag for each head");
    }
    guards_ = std::move(guards);
}

void ValueAgent::set_h(Tail tail, Head head, double h) {
    if (tail >= memory().uses.size() || memory().uses[tail] == 0 || head >= values_.size())
        refuse("the memory has no such hyperedge");
    require_between("h", h, -max_h, max_h);
    learner_.set_h(tail, head, static_cast<float>(h));
}

const std::uint8_t* ValueAgent::allow(const double* observation,
                                      const std::vector<std::uint8_t>& mask,
                                      std::vector<std::uint8_t>& allowed) const {
    if (!mask.empty())
        design_->heads.allow(mask, allowed);
    else if (guards_.empty())
        return nullptr;
    else
        allowed.assign(design_->heads.size(), 1);
    for (const Guard& guard : guards_) {
        if (!is_excited(guard.tail, observation)) continue;
        for (const Heads::Part& part : design_->heads.parts()) {
            bool leaves_any = false;
            for (Head at = part.first; at < part.end; ++at)
                leaves_any |= allowed[at] & guard.keeps[at];
            for (Head at = part.first; leaves_any && at < part.end; ++at)
                allowed[at] &= guard.keeps[at];
        }
    }
    return allowed.data();
}

// A run lasts n steps or more with a chance of 1 / n. Random steps alone would cancel out.
double ValueAgent::chance_to_repeat(const Episode& episode, const std::uint8_t* allowed) const {
    const auto run = static_cast<double>(episode.run);
    if (run == 0 || run >= tuning::longest_run) return 0;
    for (const Head head : episode.action)
        if (!is_allowed(allowed, head)) return 0;
    return run / (run + 1);
}

double ValueAgent::chance_to_explore() const {
    const double age = static_cast<double>(steps_) / tuning::epsilon_steps;
    return std::max(tuning::first_epsilon / (1 + age), tuning::last_epsilon);
}

void ValueAgent::choose(Episode& episode, const std::uint8_t* allowed) {
    Head* head = episode.action.data();
    const std::vector<Heads::Part>& parts = design_->heads.parts();
    if (!explores_) {
        episode.run = 0;
        excited_.resize(memory().tails.families());
        memory().tails.excite(observation_.data(), excited_.data());
        memory().values(excited_.data(), values_.data());
        for (const auto& part : parts)
            *head++ = takes_first_ ? first_best(part, values_.data(), allowed)
                                   : draw_best(part, values_.data(), allowed, random_);
    } else if (episode.run > 0 && random_.uniform() < chance_to_repeat(episode, allowed)) {
        ++episode.run;
    } else if (random_.uniform() < chance_to_explore()) {
        episode.run = 1;
        for (const auto& part : parts)
            *head++ = draw_head(part, random_, [&](Head at) { return is_allowed(allowed, at); });
    } else {
        episode.run = 0;
        learner_.guide(observation_.data(), excited_, sums_);
        for (const auto& part : parts)
            *head++ = draw_best(part, sums_.values.data(), allowed, random_);
    }
}

const std::vector<Value>& ValueAgent::act(const double* observation,
                                          const std::vector<std::uint8_t>& mask) {
    read(observation, observation_);
    const std::uint8_t* allowed = allow(observation_.data(), mask, allowed_);
    if (Episode& open = episodes_[selected_]; learning_ && open.is_interrupted) {
        learn_open(open, nullptr, true);
        return act(observation, mask);
    }

    Episode& episode = episodes_[selected_];
    choose(episode, allowed);
    for (const Head head : episode.action) design_->heads.decode(head, action_.data());
    if (!learning_) {
        episode.is_interrupted = episode.steps.size() > 0;
        return action_;
    }
    episode.is_rewarded = false;
    episode.steps.add(observation_.data(), allowed);
    // The first pieces are short, so that learning shows at once.
    const double longest = std::clamp(static_cast<double>(steps_) / 16, 1.0, tuning::piece_steps);
    if (static_cast<double>(episode.steps.size() - 1) >= longest) {
        learner_.learn(episode.steps, random_);
        episode.steps.clear();
        episode.steps.add(observation_.data(), allowed);
    }
    episode.steps.set_action(episode.action.data());
    return action_;
}

void ValueAgent::learn(double reward) {
    Episode& episode = episodes_[selected_];
    const bool counts = learning_ && episode.steps.size() > 0 && !episode.is_interrupted;
    const double total = reward + (counts ? episode.steps.last_reward() : 0);
    if (!(std::abs(total) <= max_reward))
        refuse("the reward is ", total, "; give a finite number of magnitude at most ", max_reward);
    if (!counts) return;
    episode.steps.last_reward() = total;
    steps_ += !std::exchange(episode.is_rewarded, true);
}

void ValueAgent::end_episode(const double* observation, bool truncated) {
    if (observation) read(observation, observation_);
    Episode& episode = episodes_[selected_];
    episode.run = 0;
    if (!learning_)
        episode.is_interrupted = episode.steps.size() > 0;
    else if (episode.is_interrupted)
        learn_open(episode, nullptr, true);
    else if (episode.steps.size() > 0)
        learn_open(episode, observation ? observation_.data() : nullptr, truncated);
}

void ValueAgent::learn_open(Episode& episode, const double* observation, bool truncated) {
    Steps& steps = episode.steps;
    const std::size_t last = steps.size() - 1;
    if (truncated) {
        const bool has_mask = steps.allowed(last);
        if (has_mask) allowed_.assign(steps.allowed(last), steps.allowed(last) + values_.size());
        if (!observation) {
            // It takes the observation before to have stayed.
            const double* before = steps.observation(last);
            observation_.assign(before, before + design_->observables.size());
            if (!episode.is_rewarded) steps.drop_last();
        } else if (has_mask) {
            // The last observation comes with no mask, and an action that was never allowed there
            // has a value that means nothing.
            learner_.allow_tried(observation, allowed_);
        }
        steps.add(observation_.data(), has_mask ? allowed_.data() : nullptr);
    } else {
        steps.terminate();
    }
    if (steps.kind(0) != Steps::Kind::observed) learner_.learn(steps, random_);
    steps.clear();
    episode.is_interrupted = false;
}

void ValueAgent::select_episode(std::size_t index) {
    require_between("the episode's index", static_cast<double>(index), 0, max_open_episodes - 1);
    while (episodes_.size() <= index) episodes_.push_back(new_episode());
    selected_ = index;
}

void ValueAgent::abandon_episodes() {
    for (selected_ = 0; selected_ < episodes_.size(); ++selected_) end_episode(nullptr, true);
    episodes_.erase(episodes_.begin() + 1, episodes_.end());
    selected_ = 0;
}

std::vector<Tail> ValueAgent::excited(const double* observation) const {
    std::vector<double> checked;
    read(observation, checked);
    std::vector<Tail> tails(memory().tails.families());
    memory().tails.excite(checked.data(), tails.data());
    return tails;
}

ValueAgent::Choice ValueAgent::choice(const double* observation,
                                      const std::vector<std::uint8_t>& mask) const {
    const Heads& heads = design_->heads;
    Choice result;
    result.allowed.assign(heads.size(), 1);
    std::vector<double> checked;
    read(observation, checked);
    allow(checked.data(), mask, result.allowed);
    std::vector<Tail> tails(memory().tails.families());
    std::vector<double> values(heads.size());
    if (explores_) {
        Sums sums(heads.size());
        learner_.guide(checked.data(), tails, sums);
        values.assign(sums.values.begin(), sums.values.end());
        result.repeats = chance_to_repeat(episodes_[selected_], result.allowed.data());
        result.explores = chance_to_explore();
    } else {
        memory().tails.excite(checked.data(), tails.data());
        memory().values(tails.data(), values.data());
    }
    result.repeated = episodes_[selected_].action;
    result.best.resize(heads.size());
    for (const Heads::Part& part : heads.parts()) {
        const double best = highest(part, values.data(), result.allowed.data());
        for (Head head = part.first; head < part.end; ++head)
            result.best[head] = result.allowed[head] && values[head] == best;
        if (!takes_first_) continue;
        const Head first = first_best(part, values.data(), result.allowed.data());
        std::fill(&result.best[first] + 1, result.best.data() + part.end, 0);
    }
    return result;
}

void ValueAgent::allowed_values(const double* observation, const std::vector<std::uint8_t>& mask,
                                double* by_head) {
    read(observation, observation_);
    const std::uint8_t* allowed = allow(observation_.data(), mask, allowed_);
    excited_.resize(memory().tails.families());
    memory().tails.excite(observation_.data(), excited_.data());
    memory().values(excited_.data(), by_head);
    for (Head head = 0; head < values_.size(); ++head)
        if (!is_allowed(allowed, head)) by_head[head] = -INFINITY;
}

ValueAgent ValueAgent::restored(std::shared_ptr<const Design> design, Archive& archive) {
    Memory memory =
        Memory::restored(archive, present(design).observables.size(), design->heads.blocks());
    ValueAgent agent(std::move(design), std::move(memory), 0, 0);
    agent.exchange(archive);
    archive.require_all_used();
    return agent;
}

void ValueAgent::save(Archive& archive) const {
    memory().save(archive, design_->observables.size());
    // An archive that saves only reads.
    const_cast<ValueAgent&>(*this).exchange(archive);
}

void ValueAgent::exchange(Archive& archive) {
    learner_.exchange(archive);
    archive.random(random_);
    archive.number("counters", steps_, {0, std::uint64_t{1} << 62});
    const std::size_t last = archive.count("episodes", episodes_.size() - 1, max_open_episodes - 1);
    const std::size_t selected = archive.count("episodes", selected_, last);
    select_episode(last);
    selected_ = selected;
    for (Episode& episode : episodes_) {
        episode.steps.exchange(archive, design_->heads);
        for (std::size_t step = 0; step < episode.steps.size(); ++step)
            if (episode.steps.kind(step) != Steps::Kind::continued || step > tuning::piece_steps)
                refuse("kinds holds an open episode that has ended");
        archive.number("episodes", episode.run);
        const std::size_t flags =
            archive.count("episodes", episode.is_rewarded + 2 * episode.is_interrupted, 3);
        episode.is_rewarded = flags % 2;
        episode.is_interrupted = flags / 2 && episode.steps.size() > 0;
        Head* head = episode.action.data();
        for (const Heads::Part& part : design_->heads.parts()) {
            const Head last_choice = part.end - part.first - 1;
            *head = part.first +
                    static_cast<Head>(archive.count("episodes", *head - part.first, last_choice));
            ++head;
        }
    }
}

}  // namespace meps::additive
