// Finds what learning has changed, at a cost that follows the rows it touched and not their number.
#pragma once

#include "meps/walk/large_pages.hpp"
#include "meps/walk/row.hpp"

namespace meps {

/// New values, oldest first, as they are stored: with forgetting applied up to their row's stamp.
struct Changes {
    template <class T>
    using Column = std::vector<T, LargePages<T>>;

    /// By hyperedge. The tallies are empty unless uses are counted.
    Column<Index> tails, heads;
    Column<double> h, uses, successes;
    /// By row whose stamp or reference has moved.
    Column<Index> row_tails, stamps;
    Column<double> references;
};

/// Rows as they were before their first change.
class Journal {
  public:
    struct Present {
        const Row& row;
        Index first_head;
    };

    explicit Journal(bool counts_uses) : counts_uses_(counts_uses) {}

    void note(Index tail, const Row& row) {
        const std::size_t start = marks_.size();
        for (std::size_t at = 0; at < row.size; ++at) marks_.push_back(mark(row, at));
        notes_.push_back(Note{tail, row.stamp, row.reference, start, row.size, row.shared != 0});
    }

    /// Compares each noted row with present(tail), and then forgets them all.
    template <class Find>
    void flush(Changes& changes, Find present) {
        for (const Note& note : notes_) compare(note, present(note.tail), changes);
        notes_.clear();
        marks_.clear();
    }

  private:
    struct Note {
        Index tail;
        std::uint64_t stamp;
        double reference;
        std::size_t start;
        std::uint32_t size;
        bool shared;
    };

    /// A number that differs whenever the entry does.
    double mark(const Row& row, std::size_t at) const {
        return counts_uses_ ? row.tallies()[at].uses : row.h()[at];
    }

    void compare(const Note& note, Present present, Changes& changes) const;

    bool counts_uses_;
    std::vector<Note> notes_;
    std::vector<double> marks_;
};

}  // namespace meps
