// An agent's h-values, with their sampling weights cached and their forgetting applied lazily.
#pragma once

#include <algorithm>
#include <cmath>

#include "meps/walk/decay.hpp"
#include "meps/walk/rows.hpp"
#include "meps/walk/settings.hpp"

namespace meps {

class HValues {
  public:
    /// All that differs from the initial values, such that restoring it resumes bit for bit.
    struct State {
        std::uint64_t updates = 0;
        /// By row; `sizes` says how many of the entries below belong to each.
        std::vector<Index> tails, stamps, sizes;
        std::vector<double> references;
        /// By entry.
        std::vector<Index> heads;
        std::vector<double> h, uses;
    };

    /// `edges` must outlive this, and `settings` come from resolved().
    HValues(const Edges& edges, const Settings& settings);

    const Rows& rows() const { return rows_; }
    bool is_softmax() const { return softmax_; }
    double beta(const Row& row) const { return pair_of(row).beta; }
    /// Whether equal references make the weights of two rows comparable.
    bool has_one_beta() const { return one_beta_; }

    /// The present h-value of an entry. Changes nothing.
    double h(const Row& row, std::size_t at) const;
    double h(const Edge& edge) const;
    /// How often the average rule has updated the hyperedge.
    double uses(const Edge& edge) const;

    /// The tail's row, with its weights brought up to date.
    const Row& visit(Index tail) {
        Row& row = rows_[tail];
        if (any_forgets_ && !row.shared) refresh(row);
        return row;
    }

    /// Starts an update: every h-value forgets once.
    void forget() { ++updates_; }

    void reinforce(const Edge& edge, double amount) {
        const auto [row, at] = rows_.own(edge.tail, edge.head);
        const Pair& pair = pairs_[edge.pair];
        if (pair.forgets) catch_up(row, pair);
        row.h()[at] = std::max(row.h()[at] + amount, floor_);
        if (pair.forgets) {
            row.total = -1;
        } else {
            reweigh(row, at, pair.beta);
        }
    }

    /// Moves h to the mean of the hyperedge's rewards, in which the initial h counts as two.
    void average(const Edge& edge, double reward) {
        const auto [row, at] = rows_.own(edge.tail, edge.head);
        row.h()[at] += (reward - row.h()[at]) / (++row.uses()[at] + 2);
        reweigh(row, at, pairs_[edge.pair].beta);
    }

    State state() const;
    /// Checks `state` and applies it to h-values that are still initial.
    void restore(const State& state);

  private:
    struct Pair {
        double beta;
        bool forgets;
        Decay kept;
    };

    const Pair& pair_of(const Row& row) const { return pairs_[rows_.fan(row).pair]; }
    double initial_h(const Row& row, std::size_t at) const {
        return rows_.initial(row.fan).h()[row.sparse ? 0 : at];
    }
    /// The number of heads that entry 0 of a sparse row stands for.
    Index unchanged_heads(const Row& row) const { return rows_.fan(row).width - (row.size - 1); }

    double weight(double h, double beta, double reference) const {
        return softmax_ ? std::exp(beta * (h - reference)) : h;
    }

    /// Within these bounds no weight has overflowed, and those that underflowed are negligible.
    bool is_well_scaled(const Row& row) const {
        return !softmax_ || (row.total > 1e-130 && row.total < 1e130);
    }

    void reweigh(Row& row, std::size_t at, double beta) {
        if (row.sparse) weigh_unchanged(row);
        double* weights = row.weights();
        weights[at] = weight(row.h()[at], beta, row.reference);
        row.total = sum_tree::update(weights, row.capacity(), at);
        if (!is_well_scaled(row)) rescale(row);
    }

    void catch_up(Row& row, const Pair& pair);
    void refresh(Row& row);
    void weigh_unchanged(Row& row);
    void weigh_all(Row& row);
    void rescale(Row& row);

    const Edges* edges_;
    Rows rows_;
    std::vector<Pair> pairs_;
    bool softmax_, counts_uses_, one_beta_ = true, any_forgets_ = false;
    double floor_;
    std::uint64_t updates_ = 0;
};

}  // namespace meps
