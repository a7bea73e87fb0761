// Draws one step of a walk: a tail by its row's total, then a head through the row's sum tree.
#pragma once

#include "meps/walk/h_values.hpp"
#include "meps/walk/memory.hpp"
#include "meps/walk/random.hpp"

namespace meps {

/// Holds only working space.
class Sampler {
  public:
    /// Draws a relevant hyperedge into `edge`, or returns false if there is none.
    bool draw(const Memory& memory, HValues& h_values, const Configuration& from,
              const Clips& masked, Random& random, Edge& edge) {
        if (from.tails.empty()) return false;
        if (masked.empty() && !memory.filters_heads() && propose(h_values, from.tails, random, edge))
            return true;
        return draw_filtered(memory, h_values, from, masked, random, edge);
    }

  private:
    /// Draws among all heads of the tails. Fails where the cached weights give no answer.
    bool propose(HValues& h_values, const std::vector<Index>& tails, Random& random, Edge& edge) {
        double point = random.uniform();
        std::size_t chosen = 0;
        const Row* row;
        if (tails.size() == 1) {
            row = &h_values.visit(tails[0]);
            point *= row->total;
        } else {
            chosen = pick_tail(h_values, tails, point);
            row = shares_[chosen].row;
        }
        const std::size_t at = sum_tree::find(row->weights(), row->capacity(), point);
        if (at == sum_tree::no_leaf) return false;
        const Fan& fan = h_values.rows().fan(*row);
        edge = Edge{tails[chosen], fan.first_head + at, fan.pair};
        if (row->sparse) edge.head = sparse_head(h_values.rows(), edge.tail, at, random);
        return true;
    }

    /// Turns `point` from a fraction of all the weight into an offset into the chosen row's.
    std::size_t pick_tail(HValues& h_values, const std::vector<Index>& tails, double& point) {
        const std::size_t count = tails.size();
        if (shares_.size() < count) shares_.resize(count);
        Share* shares = shares_.data();
        double total = 0;
        bool comparable = h_values.has_one_beta();
        for (std::size_t i = 0; i < count; ++i) {
            const Row& row = h_values.visit(tails[i]);
            shares[i].row = &row;
            shares[i].start = total;
            total += row.total;
            comparable &= row.reference == shares[0].row->reference;
        }
        if (!comparable) total = rescale(h_values, count);
        point *= total;
        std::size_t chosen = 0;
        for (std::size_t i = 1; i < count; ++i) chosen += shares[i].start <= point;
        point -= shares[chosen].start;
        if (!comparable) point /= shares[chosen].scale;
        return chosen;
    }

    /// Brings the shares to the highest of their rows' references, and returns their total.
    double rescale(const HValues& h_values, std::size_t count);
    static Index sparse_head(const Rows& rows, Index tail, std::size_t at, Random& random);
    bool draw_filtered(const Memory& memory, HValues& h_values, const Configuration& from,
                       const Clips& masked, Random& random, Edge& edge);

    struct Share {
        const Row* row;
        double start, scale;
    };
    std::vector<Share> shares_;
    Clips tail_, head_, blocked_;
};

}  // namespace meps
