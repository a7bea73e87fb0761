#include "meps/experts/planner.hpp"

#include <numeric>

namespace meps::experts {
namespace {

/// An exploratory goal, which should outbid any real one.
constexpr double lure = 1e4;
/// How often exploration aims for a cluster that some sequence leads to, and not just any.
constexpr double known_share = 0.8;

}  // namespace

Planner::Planner(const Settings& settings, bool acts, Random random)
    : settings_(settings),
      acts_(acts),
      random_(random),
      mass_(settings.clusters),
      weighted_(settings.clusters) {
    end();
}

void Planner::end() {
    for (std::vector<double>& part : goal_) part.assign(settings_.clusters, 0);
    for (std::vector<double>& part : values_) part.clear();
    aim_ = none;
    waited_ = 0;
}

void Planner::plan(const Belief& belief, const SequenceTable& table, const Influence& influence,
                   const std::vector<Promise>& promises) {
    end();
    const std::size_t count = belief.rows.size(), length = settings_.length();
    const auto sequence = [&](std::size_t i) { return &belief.sequences[i * length]; };
    order_.clear();
    for (std::size_t channel = 0; channel < channels; ++channel) {
        std::vector<double>& values = values_[channel];
        values.assign(count, 0);
        for (std::size_t p = 0; p < std::max<std::size_t>(promises.size(), 1); ++p) {
            evaluate(belief, table, influence, promises.empty() ? nullptr : &promises[p], channel);
            for (std::size_t i = 0; i < count; ++i) values[i] = std::max(values[i], worth_[i]);
        }
        for (std::size_t i = 0; i < count; ++i) {
            // Only the next step counts, so the teacher's steps keep their own proportions.
            if (channel == 0 && acts_)
                values[i] += settings_.reward_weight * table.demonstrated(belief.rows[i]);
            goal_[channel][sequence(i)[settings_.lookbehind]] +=
                belief.probabilities[i] * values[i];
        }
    }
}

void Planner::evaluate(const Belief& belief, const SequenceTable& table, const Influence& influence,
                       const Promise* promise, std::size_t channel) {
    const std::size_t count = belief.rows.size(), present = settings_.lookbehind - 1;
    const std::vector<double>* promised = promise ? &(*promise->goal)[channel] : nullptr;
    const double total = promised ? std::accumulate(promised->begin(), promised->end(), 0.0) : 0;
    worth_.assign(count, 0);
    if (total == 0 && !table.has_earned(channel)) return;
    for (std::size_t ahead = settings_.lookahead; ahead > 0; --ahead) {
        const std::size_t position = present + ahead;
        bool any = false;
        for (std::size_t i = 0; i < count; ++i) {
            const SequenceTable::Row row = belief.rows[i];
            double there = settings_.reward_weight * table.earned(row, ahead, channel);
            if (total > 0 && table.clusters(row)[position] != none)
                there += table.agreement(row, position, promise->offset, promised->data(),
                                         promised->size(), total);
            worth_[i] = std::max(worth_[i], there);
            any |= worth_[i] > 0;
        }
        // A parent's first step is its children's to take, and they discount it themselves.
        if (any && (ahead > 1 || acts_)) step_back(belief, influence, position);
    }
}

void Planner::sort(const Belief& belief) {
    const std::size_t count = belief.rows.size(), length = settings_.length();
    const auto sequence = [&](std::size_t i) { return &belief.sequences[i * length]; };
    // The first clusters, packed into one word, settle nearly every comparison.
    const int bits = 64 - __builtin_clzll(settings_.clusters);
    const std::size_t packed = std::min<std::size_t>(length, 64 / bits);
    keys_.assign(count, 0);
    for (std::size_t i = 0; i < count; ++i)
        for (std::size_t d = 0; d < packed; ++d)
            keys_[i] = keys_[i] << bits | static_cast<std::uint64_t>(sequence(i)[d] + 1);
    order_.resize(count);
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(), [&](std::uint32_t a, std::uint32_t b) {
        if (keys_[a] != keys_[b]) return keys_[a] < keys_[b];
        return std::lexicographical_compare(sequence(a), sequence(a) + length, sequence(b),
                                            sequence(b) + length);
    });
    shared_.assign(count, 0);
    for (std::size_t i = 1; i < count; ++i) {
        const Cluster* own = sequence(order_[i]);
        shared_[order_[i]] = static_cast<std::uint32_t>(
            std::mismatch(own, own + length, sequence(order_[i - 1])).first - own);
    }
}

void Planner::step_back(const Belief& belief, const Influence& influence, std::size_t position) {
    if (order_.empty()) sort(belief);
    const auto sequence = [&](std::size_t i) { return &belief.sequences[i * settings_.length()]; };
    for (auto first = order_.begin(); first != order_.end();) {
        const Cluster* beginning = sequence(*first);
        const auto last = std::find_if(first + 1, order_.end(),
                                       [&](std::uint32_t i) { return shared_[i] < position; });
        // Far ahead, many beginnings are worth nothing, and stay so.
        if (std::all_of(first, last, [&](std::uint32_t i) { return worth_[i] == 0; })) {
            first = last;
            continue;
        }
        // Past a stream's end there is no step to take, and nothing to earn.
        while (first != last && sequence(*first)[position] == none) ++first;

        for (auto i = first; i != last; ++i) {
            mass_[sequence(*i)[position]] += belief.probabilities[*i];
            weighted_[sequence(*i)[position]] += belief.probabilities[*i] * worth_[*i];
        }
        for (auto i = first; i != last;) {
            const Cluster aim = sequence(*i)[position];
            double attempts = Influence::trust, successes = Influence::trust, astray = 0;
            for (const auto& [landed, count] : influence.landings(beginning[position - 1], aim)) {
                attempts += count;
                if (landed == aim) {
                    successes += count;
                } else if (mass_[landed] > 0) {
                    astray += count * weighted_[landed] / mass_[landed];
                }
            }
            for (; i != last && sequence(*i)[position] == aim; ++i)
                worth_[*i] = settings_.discount * (successes * worth_[*i] + astray) / attempts;
        }
        for (; first != last; ++first)
            mass_[sequence(*first)[position]] = weighted_[sequence(*first)[position]] = 0;
    }
}

void Planner::maybe_explore(const SequenceTable& table) {
    if (random_.uniform() < settings_.exploration) explore(table);
}

void Planner::wait(const SequenceTable& table, bool input_is_new) {
    // Walking into a wall repeats the input, and must frustrate all the same.
    waited_ += input_is_new || acts_;
    if (waited_ > settings_.frustration) explore(table);
}

void Planner::explore(const SequenceTable& table) {
    if (random_.uniform() < known_share && table.size() > 0) {
        const auto row = static_cast<SequenceTable::Row>(random_.below(table.size()));
        aim_ = table.clusters(row)[settings_.lookbehind];
    } else {
        aim_ = static_cast<Cluster>(random_.below(settings_.clusters));
    }
    for (std::vector<double>& part : goal_) std::fill(part.begin(), part.end(), 0.0);
    goal_[0][aim_] = lure;
}

void Planner::exchange(Archive& archive, std::size_t believed) {
    archive.random(random_);
    for (std::size_t channel = 0; channel < channels; ++channel) {
        archive.vector("goals", goal_[channel], settings_.clusters, {0, 1e200});
        archive.vector("belief_values", values_[channel], believed, {0, 1e200});
    }
    archive.number("aims", aim_, {none, static_cast<Cluster>(settings_.clusters - 1)});
    archive.number("waited", waited_);
}

}  // namespace meps::experts
