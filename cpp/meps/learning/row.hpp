// The h-values of one tail, as they lie in memory.
#pragma once

#include "meps/util/basics.hpp"
#include "meps/util/sum_tree.hpp"

namespace meps {

/// How often a hyperedge was learned from, and how often with a positive reward.
struct Tally {
    double uses, successes;
};

/// The header of a row. Its arrays follow it in memory: h-values, weights under their sum tree,
/// the heads of a sparse row, and the tallies if those are kept.
///
/// A dense row has an entry for each head. A sparse row has one for each head that was changed,
/// and entry 0 stands for all the others together.
struct Row {
    /// The sum of the weights. Negative while they are out of date.
    double total;
    /// The h-value that has softmax weight 1.
    double reference;
    /// The update up to which forgetting has been applied.
    std::uint64_t stamp;
    std::uint32_t fan : 28;
    std::uint32_t sparse : 1;
    /// Set on a fan's initial row, which stands in for its unchanged tails, and on mere copies of
    /// it.
    std::uint32_t shared : 1;
    /// Set while the row may not be written as it is: it is shared, or the change tracker or the
    /// log of written rows must hear of it first.
    std::uint32_t guarded : 1;
    /// Set while the change tracker holds the row as it was.
    std::uint32_t noted : 1;
    std::uint32_t size;

    // Here and in the functions that take rows, a `width` other than 0 is the caller's promise that
    // the row is dense and has that many heads, in a memory of one pair of layers. Its loops are
    // then unrolled.

    template <std::size_t width = 0>
    bool is_sparse() const {
        return width == 0 && sparse;
    }
    template <std::size_t width = 0>
    std::size_t entries() const {
        return width > 0 ? width : size;
    }
    /// A sparse row's capacity is a power of two, from 2.
    template <std::size_t width = 0>
    std::size_t capacity() const {
        if (is_sparse<width>()) return std::size_t{2} << (31 - __builtin_clz((size - 1) | 1));
        return entries<width>();
    }

    double* h() { return reinterpret_cast<double*>(this + 1); }
    template <std::size_t width = 0>
    double* weights() {
        return h() + capacity<width>();
    }
    Index* heads() { return reinterpret_cast<Index*>(weights() + sum_tree::footprint(capacity())); }
    Tally* tallies() { return reinterpret_cast<Tally*>(heads() + (sparse ? capacity() : 0)); }

    const double* h() const { return const_cast<Row*>(this)->h(); }
    const Index* heads() const { return const_cast<Row*>(this)->heads(); }
    const Tally* tallies() const { return const_cast<Row*>(this)->tallies(); }
};

}  // namespace meps
