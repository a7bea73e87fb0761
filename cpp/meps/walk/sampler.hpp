// Draws one step of a walk: a tail by its row's total, then a head through the row's sum tree.
#pragma once

#include "meps/graph/memory.hpp"
#include "meps/learning/h_values.hpp"
#include "meps/util/random.hpp"

namespace meps {

/// Holds only working space.
class Sampler {
  public:
    /// An entry of the row of one of the tails.
    struct Pick {
        Index tail;
        Row* row;
        std::size_t at;
    };

    /// Draws a relevant hyperedge into `edge`, or returns false if there is none.
    bool draw(const Memory& memory, HValues& h_values, const Configuration& from,
              const Clips& masked, Random& random, Edge& edge) {
        if (from.tails.empty()) return false;
        if (masked.empty() && !memory.filters_heads() && !h_values.constraints().forbids()) {
            if (propose(h_values, from.tails, random, edge)) return true;
            return draw_exactly(memory, h_values, from, masked, random, edge);
        }
        return draw_filtered(memory, h_values, from, masked, random, edge);
    }

    /// The entry at `point`, from 0 to 1, of all the tails' weight. Its position is no_leaf where
    /// the cached weights give no answer.
    template <std::size_t width>
    Pick pick(HValues& h_values, Tails tails, double point) {
        h_values.refresh<width>(tails);
        switch (tails.count) {
            case 1: {
                Row& row = h_values.row(*tails.first);
                if (width == 2 && h_values.forgets())
                    return Pick{*tails.first, &row,
                                one_of_two(row.weights<2>(), point * row.total)};
                return within<width>(*tails.first, row, point * row.total);
            }
            case 2:
                return among_few<width, 2>(h_values, tails.first, point);
            case 3:
                return among_few<width, 3>(h_values, tails.first, point);
            default:
                return among_any<width>(h_values, tails.first, tails.count, point);
        }
    }

    /// Works from the h-values themselves: slow, but it never fails.
    static bool draw_exactly(const Memory& memory, const HValues& h_values,
                             const Configuration& from, const Clips& masked, Random& random,
                             Edge& edge);

  private:
    /// Draws among all heads of the tails, relevant or not.
    bool propose(HValues& h_values, Tails tails, Random& random, Edge& edge) {
        const auto [tail, row, at] = pick<0>(h_values, tails, random.uniform());
        if (at == sum_tree::no_leaf) return false;
        const Fan& fan = h_values.rows().fan(*row);
        edge.tail = tail;
        edge.head =
            row->sparse ? sparse_head(h_values.rows(), tail, at, random) : fan.first_head + at;
        edge.pair = fan.pair;
        return true;
    }

    /// As sum_tree::find, but with a branch. Under forgetting the weights have only just been
    /// computed, and the processor does better to guess than to wait for them.
    static std::size_t one_of_two(const double* weights, double offset) {
        if (offset < weights[0]) return 0;
        asm volatile("");
        return weights[1] > 0 ? 1 : sum_tree::no_leaf;
    }

    template <std::size_t width>
    static Pick within(Index tail, Row& row, double offset) {
        return Pick{tail, &row,
                    sum_tree::find(row.weights<width>(), row.capacity<width>(), offset)};
    }

    /// Rows with one reference, the usual case, have totals that add up as they are.
    template <std::size_t width>
    Pick among(HValues& h_values, const Index* tails, std::size_t count, double point, Row** rows,
               double* starts) {
        rows[0] = &h_values.row(tails[0]);
        starts[0] = 0;
        double total = rows[0]->total;
        std::uint64_t differences = !h_values.has_one_beta();
        for (std::size_t i = 1; i < count; ++i) {
            rows[i] = &h_values.row(tails[i]);
            starts[i] = total;
            total += rows[i]->total;
            differences |= bits_of(rows[i]->reference) ^ bits_of(rows[0]->reference);
        }
        if (differences != 0) return among_rescaled(h_values, tails, count, rows, point);
        point *= total;
        std::size_t chosen = 0;
        for (std::size_t i = 1; i < count; ++i) chosen += starts[i] <= point;
        return within<width>(tails[chosen], *rows[chosen], point - starts[chosen]);
    }

    template <std::size_t width, std::size_t count>
    Pick among_few(HValues& h_values, const Index* tails, double point) {
        Row* rows[count];
        double starts[count];
        return among<width>(h_values, tails, count, point, rows, starts);
    }

    template <std::size_t width>
    Pick among_any(HValues& h_values, const Index* tails, std::size_t count, double point) {
        reserve(count);
        return among<width>(h_values, tails, count, point, rows_.data(), starts_.data());
    }

    /// Scales each row's weights to the highest of the references.
    Pick among_rescaled(HValues& h_values, const Index* tails, std::size_t count, Row* const* rows,
                        double point);

    void reserve(std::size_t count) {
        if (rows_.size() >= count) return;
        starts_.resize(count);
        scales_.resize(count);
        rows_.resize(count);
    }

    static Index sparse_head(const Rows& rows, Index tail, std::size_t at, Random& random);
    bool draw_filtered(const Memory& memory, HValues& h_values, const Configuration& from,
                       const Clips& masked, Random& random, Edge& edge);

    /// By tail: its row, the weight of the rows before it, and the factor on its own weight.
    std::vector<Row*> rows_;
    std::vector<double> starts_, scales_;
    Clips tail_, head_, blocked_;
};

}  // namespace meps
