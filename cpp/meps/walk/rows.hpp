// Where h-values are kept: a row for each tail, stored once it is first changed.
#pragma once

#include <memory>

#include "meps/walk/edge_map.hpp"
#include "meps/walk/edges.hpp"
#include "meps/walk/large_pages.hpp"
#include "meps/walk/sum_tree.hpp"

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
    std::uint32_t fan : 30;
    std::uint32_t sparse : 1;
    /// Set on a fan's initial row, which stands in for its unchanged tails, and on mere copies of
    /// it.
    std::uint32_t shared : 1;
    std::uint32_t size;

    // Here and in the functions that take rows, a `width` other than 0 is the caller's promise that
    // the row is dense and has that many heads. Its loops are then unrolled.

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

/// Storage only: the caller keeps weights and totals in step with the h-values.
class Rows {
  public:
    /// A hyperedge's place. Invalidated, like any reference to a row, by the next own().
    struct Entry {
        Row& row;
        std::size_t at;
    };

    Rows(const Edges& edges, double initial_h, bool count_uses);

    const Row& operator[](Index tail) const { return at(offset_of(tail)); }
    Row& operator[](Index tail) { return at(offset_of(tail)); }
    const Row& initial(std::uint32_t fan) const { return at(initial_[fan]); }
    Row& initial(std::uint32_t fan) { return at(initial_[fan]); }
    const Fan& fan(const Row& row) const { return fans_[row.fan]; }

    void prefetch(Index tail) const { __builtin_prefetch(&cells_[offset_of(tail)]); }

    /// Where `row`, the row of `tail`, keeps `head`.
    std::size_t position(const Row& row, Index tail, Index head) const {
        return row.sparse ? sparse_positions_.get(tail, head) : head - fan(row).first_head;
    }

    /// The head of an entry; not of entry 0 of a sparse row.
    Index head(const Row& row, std::size_t at) const {
        return row.sparse ? row.heads()[at] : fan(row).first_head + at;
    }

    /// The tail's own row, given its present one.
    Row& own(Index tail, Row& row) { return row.shared ? copy_initial(tail) : row; }

    /// The hyperedge's own entry, which is made if it has none.
    Entry own(Index tail, Index head) {
        Row& row = own(tail, (*this)[tail]);
        if (row.sparse) return own_sparse(tail, head);
        return Entry{row, head - fan(row).first_head};
    }

    /// The tails with rows of their own, oldest first.
    const std::vector<Index>& changed() const { return changed_; }

  private:
    /// Rows are addressed in these units, so that they survive copying and growth.
    struct Cell {
        alignas(Row) unsigned char bytes[sizeof(Row)];
    };
    using Offset = std::uint32_t;

    const Row& at(std::size_t offset) const {
        return *reinterpret_cast<const Row*>(&cells_[offset]);
    }
    Row& at(std::size_t offset) { return *reinterpret_cast<Row*>(&cells_[offset]); }

    std::size_t offset_of(Index tail) const {
        if (stride_ != 0) return in_order_ + tail * stride_;
        return direct_.empty() ? hashed_offset_of(tail) : direct_[tail];
    }
    [[gnu::pure, gnu::cold]] Offset hashed_offset_of(Index tail) const;
    void assign(Index tail, Offset offset);

    std::size_t cells_of(const Row& header) const;
    Offset allocate(std::size_t cells);
    Offset allocate_zeroed(const Row& header);
    bool pays_to_index() const;
    void index_directly();
    bool pays_to_order() const;
    void put_in_order();
    Row& copy_initial(Index tail);
    Entry own_sparse(Index tail, Index head);

    const Edges* edges_;
    const Fan* fans_;
    bool count_uses_;
    std::vector<Cell, LargePages<Cell>> cells_;
    /// By fan.
    std::vector<Offset> initial_;
    /// Once rows are in order, a tail's starts at in_order_ + tail * stride_.
    std::size_t in_order_ = 0, stride_ = 0;
    /// Until then, by tail; or, while few of many tails have changed, in hashed_.
    std::vector<Offset, LargePages<Offset>> direct_;
    EdgeMap hashed_, sparse_positions_;
    std::vector<Index> changed_;
};

}  // namespace meps
