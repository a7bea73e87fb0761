// Where h-values are kept: a row for each tail, stored once it is first changed.
#pragma once

#include <memory>

#include "meps/walk/edge_map.hpp"
#include "meps/walk/edges.hpp"
#include "meps/walk/large_pages.hpp"
#include "meps/walk/sum_tree.hpp"

namespace meps {

/// The header of a row. Its arrays follow it in memory: h-values, weights under their sum tree,
/// the heads of a sparse row, and the counts of uses if those are kept.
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
    /// Set on a fan's initial row, which stands in for all its tails that have none of their own.
    std::uint32_t shared : 1;
    std::uint32_t size;

    /// A sparse row's capacity is a power of two, from 2.
    std::size_t capacity() const {
        return sparse ? std::size_t{2} << (31 - __builtin_clz((size - 1) | 1)) : size;
    }

    double* h() { return reinterpret_cast<double*>(this + 1); }
    double* weights() { return h() + capacity(); }
    Index* heads() { return reinterpret_cast<Index*>(weights() + sum_tree::footprint(capacity())); }
    double* uses() { return reinterpret_cast<double*>(heads() + (sparse ? capacity() : 0)); }

    const double* h() const { return const_cast<Row*>(this)->h(); }
    const double* weights() const { return const_cast<Row*>(this)->weights(); }
    const Index* heads() const { return const_cast<Row*>(this)->heads(); }
    const double* uses() const { return const_cast<Row*>(this)->uses(); }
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

    /// Where `row`, the row of `tail`, keeps `head`.
    std::size_t position(const Row& row, Index tail, Index head) const {
        return row.sparse ? sparse_positions_.get(tail, head) : head - fan(row).first_head;
    }

    /// The hyperedge's own entry, which is made if it has none.
    Entry own(Index tail, Index head) {
        Row* row = &(*this)[tail];
        if (row->shared) row = &copy_initial(tail);
        if (row->sparse) return own_sparse(tail, head);
        return Entry{*row, head - fan(*row).first_head};
    }

    /// The tails with rows of their own, oldest first.
    const std::vector<Index>& changed() const { return changed_; }

  private:
    /// Rows are addressed in these units, so that they survive copying and growth.
    struct Cell {
        alignas(Row) unsigned char bytes[sizeof(Row)];
    };
    using Offset = std::uint32_t;

    const Row& at(Offset offset) const { return *reinterpret_cast<const Row*>(&cells_[offset]); }
    Row& at(Offset offset) { return *reinterpret_cast<Row*>(&cells_[offset]); }

    Offset offset_of(Index tail) const {
        return direct_.empty() ? hashed_offset_of(tail) : direct_[tail];
    }
    Offset hashed_offset_of(Index tail) const;
    void assign(Index tail, Offset offset);

    std::size_t cells_of(const Row& header) const;
    Offset allocate(std::size_t cells);
    Offset allocate_zeroed(const Row& header);
    Row& copy_initial(Index tail);
    Entry own_sparse(Index tail, Index head);

    const Edges* edges_;
    const Fan* fans_;
    bool count_uses_;
    std::vector<Cell, LargePages<Cell>> cells_;
    /// By fan.
    std::vector<Offset> initial_;
    /// By tail, if there are few enough; else hashed_ holds the changed ones.
    std::vector<Offset, LargePages<Offset>> direct_;
    EdgeMap hashed_, sparse_positions_;
    std::vector<Index> changed_;
};

}  // namespace meps
