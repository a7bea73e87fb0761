#include "meps/additive/learner.hpp"

#include "meps/additive/transfer.hpp"
#include "meps/additive/tuning.hpp"

namespace meps::additive {
namespace {

using Kind = Steps::Kind;

double total_for(const Head* action, std::size_t parts, const std::vector<float>& by_head) {
    double total = 0;
    for (std::size_t part = 0; part < parts; ++part) total += by_head[action[part]];
    return total;
}

double best_total(const Heads& heads, const Sums& sums, const std::uint8_t* allowed) {
    double total = 0;
    for (const Heads::Part& part : heads.parts())
        total += highest(part, sums.values.data(), allowed);
    return total;
}

}  // namespace

Design::Design(std::vector<Observable> observed, std::vector<ActionFactor> acted,
               double discount_rate, TailLimits tail_limits)
    : observables(std::move(observed)),
      heads(std::move(acted)),
      discount(discount_rate),
      limits(tail_limits) {
    require_between("the number of observables", static_cast<double>(observables.size()), 1,
                    max_observables);
    require_between("discount", discount, 0, 1);
    require_between("bodies", static_cast<double>(limits.bodies), 0, max_bodies);
    require_between("bins", static_cast<double>(limits.bins), 0, max_cuts + 1);
}

Learner::Learner(std::shared_ptr<const Design> design, Memory memory)
    : design_(std::move(design)),
      memory_(std::move(memory)),
      estimates_(memory_),
      steps_(design_->observables.size(), design_->heads,
             Steps::capacity_for(design_->observables.size(), design_->heads)),
      importance_(design_->observables.size()),
      next_drawing_(static_cast<std::uint64_t>(tuning::first_drawing)),
      sums_(design_->heads.size()) {}

void Learner::guide(const double* observation, std::vector<Tail>& tails, Sums& sums) const {
    tails.resize(memory_.tails.families());
    memory_.tails.excite(observation, tails.data());
    estimates_.sum(memory_, tails.data(), sums);
    if (const auto bonus = static_cast<float>(novelty_bonus()); bonus > 0)
        for (std::size_t head = 0; head < sums.values.size(); ++head)
            sums.values[head] += bonus * sums.rates[head];
}

void Learner::allow_tried(const double* observation, std::vector<std::uint8_t>& allowed) const {
    std::vector<Tail> tails(memory_.tails.families());
    memory_.tails.excite(observation, tails.data());
    for (const Heads::Part& part : design_->heads.parts()) {
        std::vector<std::uint8_t> tried;
        for (Head head = part.first; head < part.end; ++head)
            tried.push_back(std::all_of(tails.begin(), tails.end(), [&](Tail tail) {
                const Estimate& own = estimates_[tail * memory_.blocks + head / block_heads];
                return own.rate[head % block_heads] < 1;
            }));
        if (std::count(tried.begin(), tried.end(), 1) > 0)
            std::copy(tried.begin(), tried.end(), &allowed[part.first]);
    }
}

void Learner::learn(const Steps& piece, Random& random) {
    note_rewards(piece);
    const Steps::Piece stored = steps_.append(piece);
    excite(stored, true);
    // Only the last stretch before a drawing counts, as it has the best values.
    const auto left = static_cast<double>(next_drawing_ - learned_);
    const bool is_late = left <= tuning::measured_steps;
    if (is_late && design_->observables.size() > 1) measure_importance(stored, random);
    update(stored, true);

    while (owed_replay_ > 0) {
        const Steps::Piece again = steps_.draw_piece(random);
        excite(again, false);
        update(again, false);
    }
    if (learned_ >= next_drawing_) {
        const auto longest = static_cast<std::uint64_t>(tuning::longest_between_drawings);
        while (next_drawing_ <= learned_) next_drawing_ += std::min(next_drawing_, longest);
        Layout layout = draw_layout(design_->observables, design_->limits, memory_.blocks, steps_,
                                    importance_, random);
        transfer(memory_, estimates_, std::move(layout), steps_, design_->heads.parts().size(),
                 random);
        importance_ = Importance(design_->observables.size());
    }
    average();
}

void Learner::set_h(Tail tail, Head head, float h) {
    const std::size_t block = tail * memory_.blocks + head / block_heads;
    memory_.h[block][head % block_heads] = estimates_[block].h[head % block_heads] = h;
}

void Learner::note_rewards(const Steps& piece) {
    if (learned_ == 0) first_reward_ = piece.reward(0);
    for (std::size_t step = 0; step < piece.size() && piece.kind(step) != Kind::observed; ++step) {
        const double reward = piece.reward(step);
        surprises_ +=
            reward != first_reward_ || (piece.kind(step) == Kind::terminal && reward != 0);
        // Until now novelty had no unit. From here on it has that of the rewards.
        if (largest_reward_ == 0 && reward != 0) {
            estimates_.scale(std::abs(reward));
            squared_error_ *= reward * reward;
            importance_ = Importance(design_->observables.size());
        }
        largest_reward_ = std::max(largest_reward_, std::abs(reward));
    }
}

/// What a step earns for each unit of its tails' rates, which are high where it is novel.
double Learner::novelty_bonus() const {
    const double left = 1 - static_cast<double>(surprises_) / tuning::surprises;
    if (left <= 0) return 0;
    return tuning::novelty * left * left * (largest_reward_ > 0 ? largest_reward_ : 1) * 0.01 /
           static_cast<double>(memory_.tails.families() * design_->heads.parts().size());
}

void Learner::excite(Steps::Piece piece, bool is_new) {
    const std::size_t families = memory_.tails.families();
    excited_.resize((piece.end - piece.first + 1) * families);
    Tail* tails = excited_.data();
    for (std::size_t step = piece.first; step < piece.end; ++step, tails += families) {
        memory_.tails.excite(steps_.observation(step), tails);
        if (is_new && steps_.kind(step) != Kind::observed)
            memory_.tails.complete(steps_.observation(step), tails);
    }
    if (!is_new) return;
    memory_.grow();
    estimates_.grow(memory_);
}

template <class Visit>
void Learner::for_each_return(Steps::Piece piece, Visit visit) {
    const Heads& heads = design_->heads;
    const std::size_t parts = heads.parts().size();
    const double bonus = novelty_bonus();
    const double tolerated = tuning::tolerance * tuning::tolerance * squared_error_;
    double following = 0;
    for (std::size_t step = piece.end; step-- > piece.first;) {
        const Tail* tails = &excited_[(step - piece.first) * memory_.tails.families()];
        estimates_.sum(memory_, tails, sums_);
        if (steps_.kind(step) == Kind::observed) {
            following = best_total(heads, sums_, steps_.allowed(step));
            continue;
        }
        const Head* action = steps_.action(step);
        const double target = steps_.reward(step) + design_->discount * following +
                              bonus * total_for(action, parts, sums_.rates);
        visit(step, tails, target, total_for(action, parts, sums_.values));

        // What followed a clearly worse action says little of the best one. Near ties must count,
        // though, or actions that lead in a circle would keep up each other's values.
        const double best = best_total(heads, sums_, steps_.allowed(step));
        const double loss = best - total_for(action, parts, sums_.values);
        const double trust = loss > 0 ? tolerated / (tolerated + loss * loss) : 1;
        following = best + tuning::lambda * trust * (target - best);
    }
}

void Learner::measure_importance(Steps::Piece piece, Random& random) {
    const std::size_t count = design_->observables.size(), parts = design_->heads.parts().size();
    Tail* other_tails = &excited_[excited_.size() - memory_.tails.families()];
    thread_local Sums other_sums(0);
    other_sums.values.resize(sums_.values.size());
    other_sums.rates.resize(sums_.values.size());
    double changed[max_observables];
    for_each_return(piece, [&](std::size_t step, const Tail*, double target, double value) {
        const std::size_t observable = random.below(count);
        const double other = steps_.observation(random.below(steps_.size()))[observable];
        if (other == steps_.observation(step)[observable]) return importance_.add(observable, 0);
        std::copy_n(steps_.observation(step), count, changed);
        changed[observable] = other;
        memory_.tails.excite(changed, other_tails);
        estimates_.sum(memory_, other_tails, other_sums);
        const double error = target - total_for(steps_.action(step), parts, other_sums.values);
        importance_.add(observable, error * error - (target - value) * (target - value));
    });
}

void Learner::update(Steps::Piece piece, bool is_new) {
    for_each_return(piece, [&](std::size_t step, const Tail* tails, double target, double value) {
        const double error = target - value;
        estimates_.learn(memory_, design_->heads, tails, steps_.action(step), error, is_new, sums_);
        owed_replay_ += is_new ? tuning::replay : -1;
        if (!is_new) return;
        const auto count = static_cast<double>(++learned_);
        squared_error_ += (error * error - squared_error_) / std::min(count, 1e4);
        for (std::size_t i = 0; i < memory_.tails.families(); ++i) ++memory_.uses[tails[i]];
    });
    memory_.uses[no_tail] = 0;
}

void Learner::average() {
    const auto since = static_cast<double>(learned_ - averaged_at_);
    const double window =
        std::min(tuning::averaged_share * static_cast<double>(learned_), tuning::most_averaged);
    // It visits every tail, so a large memory waits longer.
    if (since < std::min(window / 3, static_cast<double>(memory_.h.size()) / 8)) return;
    averaged_at_ = learned_;
    // Before the first reward, the estimates hold nothing but novelty.
    if (largest_reward_ > 0) estimates_.average_into(memory_, std::min(since / window, 1.0));
}

void Learner::exchange(Archive& archive) {
    estimates_.exchange(archive, memory_);
    steps_.exchange(archive, design_->heads);
    if (steps_.size() > 0 && steps_.kind(steps_.size() - 1) == Kind::continued)
        refuse("kinds ends within a piece");
    importance_.exchange(archive);
    constexpr std::uint64_t most = std::uint64_t{1} << 62;
    archive.number("counters", learned_, {0, most});
    archive.number("counters", averaged_at_, {0, learned_});
    archive.number("counters", next_drawing_, {learned_ + 1, 2 * most});
    archive.number("counters", surprises_, {0, most});
    archive.number("scales", first_reward_, {-max_reward, max_reward});
    archive.number("scales", largest_reward_, {0, max_reward});
    archive.number("scales", squared_error_, {0, max_magnitude});
    archive.number("scales", owed_replay_, {-max_magnitude, 0});
}

}  // namespace meps::additive
