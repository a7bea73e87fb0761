// How a hyperedge stands among the others of its tail.
#pragma once

#include "meps/walk/agent.hpp"

namespace meps {

/// Reads one row at a time. The agent must outlive it, and stay unchanged.
///
/// A hyperedge's lead is its h-value less the highest among its rivals, the other hyperedges of its
/// tail that are not forbidden. Its own initial h counts as a rival if it has no other, and also
/// where several tails can be excited at once: a tail that has learned nothing competes there.
class Rivals {
  public:
    explicit Rivals(const Agent& agent);

    void read(Index tail);

    /// Whether that entry of the row is a hyperedge which a walk can take.
    bool is_open(std::size_t at) const { return options_[at].count > 0; }
    /// Whether it is open and has an initial h of its own, has learned, or leads because all its
    /// rivals were punished. Not for entry 0 of a sparse row.
    bool is_known(std::size_t at) const {
        return is_open(at) &&
               (!edges_.initial_h().empty() || !h_values_.is_untouched(*row_, at) || lead(at) > 0);
    }
    double h(std::size_t at) const { return options_[at].score.h; }
    double lead(std::size_t at) const { return lead_over(now_, at, h(at)); }
    /// Bounds on the h-value and the lead, however much the row forgets before it is written.
    double highest_h(std::size_t at) const;
    double highest_lead(std::size_t at) const;
    /// The probability that a walk takes the entry, given that it takes one of this row.
    double probability(std::size_t at);

  private:
    /// The two highest h-values, and the entry of the first.
    struct Leaders {
        static constexpr double none = -std::numeric_limits<double>::infinity();
        double first = none, second = none;
        std::size_t at = 0;

        void add(std::size_t entry, double h);
    };

    double lead_over(const Leaders& leaders, std::size_t at, double h) const;

    const HValues& h_values_;
    const Edges& edges_;
    /// By pair of layers.
    std::vector<bool> tails_compete_;
    const Row* row_ = nullptr;
    /// By entry. The count is 0 for one that is not open.
    std::vector<Option> options_, open_;
    bool has_probabilities_ = false, forgets_ = false;
    Leaders now_, lowest_;
    Clips clips_;
};

}  // namespace meps
