#include "meps/learning/change_tracker.hpp"

#include <algorithm>

#include "meps/learning/rows.hpp"

namespace meps {

[[gnu::flatten]] void ChangeTracker::flush(Rows& rows, Changes& changes) {
    changes.tails.make_room(notes_.size());
    changes.heads.make_room(notes_.size());
    changes.h.make_room(notes_.size());
    // Most rows have left the cache. A loop that only fetches keeps many fetches under way.
    constexpr std::size_t batch = 64;
    for (std::size_t first = 0; first < notes_.size(); first += batch) {
        const std::size_t end = std::min(first + batch, notes_.size());
        for (std::size_t i = first; i < end; ++i) rows.prefetch(notes_[i].tail);
        for (std::size_t i = first; i < end; ++i) {
            Row& row = rows[notes_[i].tail];
            compare(notes_[i], row, rows.fan(row).first_head, changes);
            row.guarded = true;
            row.noted = false;
        }
    }
    notes_.clear();
    marks_.clear();
}

void ChangeTracker::compare(const Note& note, const Row& row, Index first_head,
                            Changes& changes) const {
    const std::size_t earlier = changes.h.size();
    const auto add = [&](std::size_t at) {
        changes.tails.push_back(note.tail);
        changes.heads.push_back(row.sparse ? row.heads()[at] : first_head + at);
        changes.h.push_back(row.h()[at]);
        if (!counts_uses_) return;
        changes.uses.push_back(row.tallies()[at].uses);
        changes.successes.push_back(row.tallies()[at].successes);
    };
    // The order of a sparse row's entries bears on its draws, so a new one counts in any case.
    for (std::size_t at = row.sparse; at < row.size; ++at)
        if (at >= note.size || differs(note, row, at)) add(at);
    // A new row keeps one entry in any case, so that a replay makes the row.
    if (note.shared && changes.h.size() == earlier && !row.sparse) add(0);
    if (row.stamp == note.stamp && row.reference == note.reference) return;
    changes.row_tails.push_back(note.tail);
    changes.stamps.push_back(row.stamp);
    changes.references.push_back(row.reference);
}

}  // namespace meps
