// An agent's h-values, with their sampling weights cached and their forgetting applied lazily.
#pragma once

#include "meps/learning/constraints.hpp"
#include "meps/learning/policies.hpp"
#include "meps/learning/rows.hpp"
#include "meps/util/decay.hpp"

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
        std::vector<double> h, uses, successes;
    };

    /// `edges` must outlive this, and `settings` come from resolved().
    HValues(const Edges& edges, const Settings& settings);

    const Rows& rows() const { return rows_; }
    std::uint64_t updates() const { return updates_; }
    Policy policy() const { return policy_; }
    bool forgets() const { return any_forgets_; }
    bool forgets(const Row& row) const { return pair_of(row).forgets; }
    const Constraints& constraints() const { return constraints_; }
    double beta(const Row& row) const { return pair_of(row).beta; }
    double beta(std::size_t pair) const { return pairs_[pair].beta; }
    /// Whether equal references make the weights of two rows comparable.
    bool has_one_beta() const { return one_beta_; }

    /// The present h-value of an entry. Changes nothing.
    double h(const Row& row, std::size_t at) const;
    double h(const Edge& edge) const;
    /// Writes the present h-value of each head of the tail's fan.
    void read_row(Index tail, double* values) const;
    /// Zeros unless the update rule counts uses.
    Tally tally(const Row& row, std::size_t at) const {
        return counts_uses_ ? row.tallies()[at] : Tally{0, 0};
    }
    double initial_h(const Row& row, std::size_t at) const {
        return rows_.initial(row.fan).h()[row.sparse ? 0 : at];
    }
    /// The number of heads that entry 0 of a sparse row stands for.
    Index unchanged_heads(const Row& row) const { return rows_.fan(row).width - (row.size - 1); }
    /// Whether the entry is as it was before any learning.
    bool is_untouched(const Row& row, std::size_t at) const {
        return tally(row, at).uses == 0 && row.h()[at] == initial_h(row, at);
    }

    /// Brings the weights of the tails' rows up to date.
    template <std::size_t width>
    void refresh(Tails tails) {
        if (!any_forgets_) return;
        for (const Index tail : tails)
            if (Row& row = rows_[tail]; !row.shared) refresh<width>(rows_.own(tail, row));
    }

    Row& row(Index tail) { return rows_[tail]; }

    /// Starts an update: every h-value forgets once.
    void forget() { ++updates_; }

    void reinforce(const Edge& edge, double amount) {
        const auto [row, at] = rows_.own(edge.tail, edge.head);
        add<0>(row, at, pairs_[edge.pair], amount);
    }

    /// The same for an entry of the dense row that `tail` has at present.
    template <std::size_t width>
    void reinforce(Index tail, Row& row, std::size_t at, std::uint32_t pair, double amount) {
        add<width>(rows_.own(tail, row), at, pairs_[pair], amount);
    }

    /// Calls change(h, tally) on the hyperedge. For rules that count uses and do not forget.
    template <class Change>
    void rewrite(const Edge& edge, Change change) {
        const auto [row, at] = rows_.own(edge.tail, edge.head);
        change(row.h()[at], row.tallies()[at]);
        reweigh<0>(row, at, pairs_[edge.pair].beta);
    }

    /// A user's edits, which Agent describes. The caller has checked the hyperedge.
    void set(const Edge& edge, double h);
    void set_tally(const Edge& edge, Tally tally);
    void pin(const Edge& edge, double h);
    void forbid(const Edge& edge);
    void release(const Edge& edge);

    /// These undo what an update did to pinned h-values: to one, and by forgetting to all.
    void restore_pin(const Edge& edge);
    void restore_forgotten_pins();

    State state() const;
    /// Checks `state` and applies it to h-values that are still initial.
    void restore(const State& state);

  private:
    friend class History;
    friend class Ranking;
    friend class Replay;

    /// Far above any sum of rewards, and low enough that beta times it is finite.
    static bool is_sane(double value) { return std::abs(value) <= 1e150; }
    /// Checks a stored entry and writes it, but not its weight.
    void store(Index tail, Index head, double h, Tally tally);
    static void require(bool holds);

    struct Pair {
        double beta;
        bool forgets;
        Decay kept;
    };

    const Pair& pair_of(const Row& row) const { return pairs_[rows_.fan(row).pair]; }

    double decayed(double h, double initial, double kept) const {
        return std::max(initial + (h - initial) * kept, floor_);
    }

    double weight(double h, double beta, double reference) const {
        return with_rule(policy_, [&](auto rule) { return rule.weight(h, beta, reference); });
    }

    bool is_well_scaled(const Row& row) const {
        return with_rule(policy_, [&](auto rule) { return rule.is_well_scaled(row.total); });
    }

    template <std::size_t width>
    void add(Row& row, std::size_t at, const Pair& pair, double amount) {
        if (pair.forgets) {
            if (row.entries<width>() > 16 && add_in_the_past(row, at, pair, amount)) return;
            catch_up<width>(row, pair);
        }
        row.h()[at] = std::max(row.h()[at] + amount, floor_);
        if (pair.forgets) {
            row.total = -1;
        } else {
            reweigh<width>(row, at, pair.beta);
        }
    }

    /// Spares a wide row its catching up: stores what would have decayed to the new h-value since
    /// the row's stamp. Returns false if the stamp is new, or too old for that.
    bool add_in_the_past(Row& row, std::size_t at, const Pair& pair, double amount);

    template <std::size_t width>
    void reweigh(Row& row, std::size_t at, double beta) {
        if (row.is_sparse<width>()) weigh_unchanged(row);
        double* weights = row.weights<width>();
        weights[at] = weight(row.h()[at], beta, row.reference);
        row.total = sum_tree::update(weights, row.capacity<width>(), at);
        if (!is_well_scaled(row)) rescale(row);
    }

    /// Applies the forgetting that the row has missed.
    template <std::size_t width>
    void catch_up(Row& row, const Pair& pair) {
        if (row.stamp == updates_) return;
        const double kept = pair.kept(updates_ - row.stamp);
        const double* initial = rows_.initial(row.fan).h();
        double* h = row.h();
        if (row.is_sparse<width>()) {
            for (std::size_t i = 1; i < row.size; ++i) h[i] = decayed(h[i], *initial, kept);
        } else {
            for (std::size_t i = 0; i < row.entries<width>(); ++i)
                h[i] = decayed(h[i], initial[i], kept);
        }
        row.stamp = updates_;
        row.total = -1;
    }

    template <std::size_t width>
    void refresh(Row& row) {
        // A known width means one pair of layers, and spares two loads on which all else waits.
        const Pair& pair = width > 0 ? pairs_.front() : pair_of(row);
        if (!pair.forgets) return;
        catch_up<width>(row, pair);
        if (row.total >= 0) return;
        weigh_all<width>(row, pair);
        if (!is_well_scaled(row)) rescale(row);
    }

    template <std::size_t width>
    void weigh_all(Row& row, const Pair& pair) {
        double* weights = row.weights<width>();
        // A row that does not forget is also weighed entry by entry. Its weights must not depend on
        // which way they were computed, or a restored agent would part from the original.
        if (pair.forgets && row.entries<width>() > 4) {
            with_rule(policy_, [&](auto rule) {
                rule.weights(row.h(), row.size, pair.beta, row.reference, weights);
            });
        } else {
            for (std::size_t i = 0; i < row.entries<width>(); ++i)
                weights[i] = weight(row.h()[i], pair.beta, row.reference);
        }
        row.total = sum_tree::rebuild(weights, row.capacity<width>());
        if (row.is_sparse<width>()) weigh_unchanged(row);
    }

    void write(Index tail, Index head, double h);

    /// Weighs the row, with a new reference only if it needs one.
    void weigh(Row& row);
    void weigh_unchanged(Row& row);
    void rescale(Row& row);

    const Edges* edges_;
    Policy policy_;
    bool counts_uses_, one_beta_ = true, any_forgets_ = false;
    Rows rows_;
    std::vector<Pair> pairs_;
    double floor_;
    std::uint64_t updates_ = 0;
    Constraints constraints_;
};

}  // namespace meps
