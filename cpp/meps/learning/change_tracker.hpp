// Finds what learning has changed, at a cost that follows the rows it touched and not their number.
#pragma once

#include "meps/learning/row.hpp"
#include "meps/util/column.hpp"

namespace meps {

class Rows;

/// New values, oldest first, as they are stored: with forgetting applied up to their row's stamp.
struct Changes {
    /// By hyperedge. The tallies are empty unless uses are counted.
    Column<Index> tails, heads;
    Column<double> h, uses, successes;
    /// By row whose stamp or reference has moved.
    Column<Index> row_tails, stamps;
    Column<double> references;
};

/// Rows as they were before their first change.
class ChangeTracker {
  public:
    explicit ChangeTracker(bool counts_uses) : counts_uses_(counts_uses) {}

    void note(Index tail, const Row& row) {
        // Field by field, since copying a whole note that was just written would stall.
        Note& added = notes_.emplace_back();
        added.tail = tail;
        added.stamp = row.stamp;
        added.reference = row.reference;
        added.start = marks_.size();
        added.size = row.size;
        added.shared = row.shared;
        for (std::size_t at = 0; at < row.size; ++at) marks_.push_back(row.h()[at]);
        if (!counts_uses_) return;
        for (std::size_t at = 0; at < row.size; ++at) marks_.push_back(row.tallies()[at].uses);
    }

    /// Compares each noted row with the present one, guards it again, and then forgets them all.
    void flush(Rows& rows, Changes& changes);

  private:
    struct Note {
        Index tail;
        std::uint64_t stamp;
        double reference;
        std::size_t start;
        std::uint32_t size;
        bool shared;
    };

    /// A use may leave the h-value as it was, and an edit leaves the uses.
    bool differs(const Note& note, const Row& row, std::size_t at) const {
        const double* marks = &marks_[note.start];
        return row.h()[at] != marks[at] ||
               (counts_uses_ && row.tallies()[at].uses != marks[note.size + at]);
    }

    void compare(const Note& note, const Row& row, Index first_head, Changes& changes) const;

    bool counts_uses_;
    std::vector<Note> notes_;
    /// For each note, its row's h-values and then any uses.
    std::vector<double> marks_;
};

}  // namespace meps
