// The Temporal Pooler: which sequence an Expert is in, and what follows (Appendices A-A2 to A-B).
#pragma once

#include "meps/experts/sequence_table.hpp"

namespace meps::experts {

/// Where each provider's signal lies in a context: from one entry up to the next.
using Offsets = std::vector<std::size_t>;

/// The sequences that matched the latest event best.
struct Belief {
    /// Valid only until the table next learns.
    std::vector<SequenceTable::Row> rows;
    /// Row after row.
    std::vector<Cluster> sequences;
    std::vector<double> probabilities;
    /// The slot and the position of the context that was heeded, or -1.
    std::int32_t slot = -1, position = -1;
};

/// One Expert's latest events and what it makes of them. The table may be shared.
class TemporalPooler {
  public:
    TemporalPooler(const Settings& settings, std::size_t context_width);

    /// Keeps a reward, or a punishment if it is negative, for the next event.
    void earn(double reward) { earned_[reward < 0] += std::abs(reward); }
    /// Starts an event. The caller fills in the context, whose start this returns.
    double* add_event(Cluster cluster, bool demonstrated);
    /// The cluster of the event `age` events ago.
    Cluster recent(std::size_t age = 0) const { return events_[events_.size() - 1 - age].cluster; }

    /// Counts the window that ends with the latest event.
    void teach(SequenceTable& table) const;
    /// Brings the belief and all that is published up to the latest event.
    void infer(const SequenceTable& table, const Offsets& providers);
    /// Teaches the windows that the stream's end leaves open, if there is a table, and starts anew.
    void end(SequenceTable* table);

    const Belief& belief() const { return belief_; }
    /// The winner, as of the last inference.
    Cluster winner() const { return winner_; }
    /// The likeliest next cluster, or none if no sequence is known.
    Cluster expected() const { return expected_; }
    const std::vector<double>& prediction() const { return prediction_; }
    const std::vector<double>& output() const { return output_; }

    void exchange(Archive& archive, std::size_t slots);

  private:
    void heed_context(const SequenceTable& table, const Offsets& providers);
    void publish();

    Settings settings_;
    /// As many as a sequence has, the latest last.
    std::vector<Event> events_;
    std::array<double, channels> earned_{};
    Belief belief_;
    Cluster winner_ = none, expected_ = none;
    std::vector<double> prediction_, output_;
    std::vector<double> likelihoods_, chosen_;
};

}  // namespace meps::experts
