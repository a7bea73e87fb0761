#include "meps/experts/temporal_pooler.hpp"

#include <numeric>

namespace meps::experts {
namespace {

/// Divergences closer than this are equal, so that rounding never chooses a provider.
constexpr double divergence_tie = 1e-9;

void normalise(std::vector<double>& weights, double total) {
    const double scale = 1 / total;
    if (total > 0) {
        for (double& weight : weights) weight *= scale;
    } else {
        std::fill(weights.begin(), weights.end(), 1 / static_cast<double>(weights.size()));
    }
}

void normalise(std::vector<double>& weights) {
    normalise(weights, std::accumulate(weights.begin(), weights.end(), 0.0));
}

}  // namespace

TemporalPooler::TemporalPooler(const Settings& settings, std::size_t context_width)
    : settings_(settings),
      events_(settings.length(), Event{none, {}, 0, std::vector<double>(context_width)}),
      prediction_(settings.clusters),
      output_(settings.clusters) {
    publish();
}

double* TemporalPooler::add_event(Cluster cluster, bool demonstrated) {
    std::rotate(events_.begin(), events_.begin() + 1, events_.end());
    Event& event = events_.back();
    event.cluster = cluster;
    event.earned = std::exchange(earned_, {});
    event.demonstrated = demonstrated;
    return event.context.data();
}

void TemporalPooler::teach(SequenceTable& table) const {
    const Event* present = &events_[settings_.lookbehind - 1];
    if (present[0].cluster != none && present[1].cluster != none) table.learn(events_.data());
}

void TemporalPooler::end(SequenceTable* table) {
    const auto add_blank = [&](Cluster cluster) {
        std::fill_n(add_event(cluster, false), events_[0].context.size(), 0.0);
        if (table) teach(*table);
    };
    // What was earned since the last event would otherwise never be learned.
    if (earned_ != decltype(earned_){}) add_blank(recent());
    for (std::size_t i = 0; i < events_.size(); ++i) add_blank(none);
    belief_ = {};
    winner_ = none;
    publish();
}

void TemporalPooler::infer(const SequenceTable& table, const Offsets& providers) {
    Cluster latest[max_look];
    for (std::size_t d = 0; d < settings_.lookbehind; ++d)
        latest[d] = events_[settings_.lookahead + d].cluster;
    table.best_matches(latest, belief_.rows);

    const std::size_t count = belief_.rows.size(), length = settings_.length();
    belief_.sequences.resize(count * length);
    belief_.probabilities.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
        table.prefetch(belief_.rows[i]);
        std::copy_n(table.clusters(belief_.rows[i]), length, &belief_.sequences[i * length]);
        belief_.probabilities[i] = table.count(belief_.rows[i]);
    }
    belief_.slot = belief_.position = -1;
    if (count > 0) normalise(belief_.probabilities);
    if (count > 1) heed_context(table, providers);
    winner_ = recent();
    publish();
}

void TemporalPooler::heed_context(const SequenceTable& table, const Offsets& providers) {
    std::vector<double>& prior = belief_.probabilities;
    double greatest = 0;
    for (std::size_t position = 0; position < settings_.lookbehind; ++position) {
        for (std::size_t slot = 0; slot + 1 < providers.size(); ++slot) {
            const std::size_t offset = providers[slot], width = providers[slot + 1] - offset;
            const double* signal = &events_[settings_.lookahead + position].context[offset];
            if (signal[0] == 0) continue;
            // Unlike accumulate, it need not wait for each addition.
            const double total = std::reduce(signal, signal + width);

            // With Q proportional to B L, KL(B || Q) = ln E[L] - E[ln L].
            likelihoods_.resize(prior.size());
            double mean = 0, mean_logarithm = 0;
            for (std::size_t i = 0; i < prior.size(); ++i) {
                likelihoods_[i] =
                    table.agreement(belief_.rows[i], position, offset, signal, width, total);
                mean += prior[i] * likelihoods_[i];
                mean_logarithm += prior[i] * std::log(likelihoods_[i]);
            }
            const double divergence = std::log(mean) - mean_logarithm;
            if (!(divergence > greatest + divergence_tie)) continue;
            greatest = divergence;
            chosen_.swap(likelihoods_);
            belief_.slot = static_cast<std::int32_t>(slot);
            belief_.position = static_cast<std::int32_t>(position);
        }
    }
    if (belief_.slot < 0) return;
    for (std::size_t i = 0; i < prior.size(); ++i) prior[i] *= chosen_[i];
    normalise(prior);
}

void TemporalPooler::publish() {
    const std::size_t length = settings_.length(), next = settings_.lookbehind;
    const bool peaked = settings_.projection == Projection::peaked;
    const auto peak = static_cast<double>(std::max(next, settings_.lookahead + 1));
    std::fill(prediction_.begin(), prediction_.end(), 0.0);
    std::fill(output_.begin(), output_.end(), 0.0);
    double total = 0;
    const auto add = [&](Cluster cluster, double weight) {
        if (cluster == none) return;
        output_[cluster] += weight;
        total += weight;
    };
    double weights[2 * max_look];
    for (std::size_t d = 0; d < length; ++d)
        weights[d] =
            peaked ? peak - std::abs(static_cast<double>(d + 1) - static_cast<double>(next)) : 1;
    expected_ = none;
    for (std::size_t i = 0; i < belief_.probabilities.size(); ++i) {
        const Cluster* sequence = &belief_.sequences[i * length];
        const double probability = belief_.probabilities[i];
        const double share = prediction_[sequence[next]] += probability;
        if (expected_ == none || share > prediction_[expected_] ||
            (share == prediction_[expected_] && sequence[next] < expected_))
            expected_ = sequence[next];
        for (std::size_t d = 0; d < length; ++d) add(sequence[d], probability * weights[d]);
    }
    if (!peaked) add(winner_, 1);
    normalise(output_, total);
    if (expected_ == none) normalise(prediction_, 0);
}

void TemporalPooler::exchange(Archive& archive, std::size_t slots) {
    const auto last = static_cast<Cluster>(settings_.clusters - 1);
    for (Event& event : events_) {
        archive.number("event_clusters", event.cluster, {none, last});
        archive.numbers("event_earnings", event.earned.data(), channels, {0, 1e130});
        archive.number("event_demonstrated", event.demonstrated, {0, 1});
        archive.vector("event_contexts", event.context, event.context.size(), {0, 1});
    }
    archive.numbers("pending_earnings", earned_.data(), channels, {0, 1e130});

    const std::size_t length = settings_.length(),
                      count = archive.count("belief_sizes", belief_.probabilities.size(),
                                            settings_.sequences);
    archive.vector("belief_sequences", belief_.sequences, count * length, {none, last});
    archive.vector("belief_probabilities", belief_.probabilities, count, {0, 1.001});
    archive.number("belief_slots", belief_.slot, {-1, static_cast<std::int32_t>(slots) - 1});
    archive.number("belief_positions", belief_.position,
                   {-1, static_cast<std::int32_t>(settings_.lookbehind) - 1});
    if (!archive.restores()) return;
    for (std::size_t i = 0; i < count; ++i)
        if (belief_.sequences[i * length + settings_.lookbehind] == none)
            refuse("a believed sequence has no next cluster");
    winner_ = recent();
    publish();
}

}  // namespace meps::experts
