#include "meps/walk/journal.hpp"

namespace meps {

void Journal::compare(const Note& note, Present present, Changes& changes) const {
    const Row& row = present.row;
    const std::size_t earlier = changes.h.size();
    const auto add = [&](std::size_t at) {
        changes.tails.push_back(note.tail);
        changes.heads.push_back(row.sparse ? row.heads()[at] : present.first_head + at);
        changes.h.push_back(row.h()[at]);
        if (!counts_uses_) return;
        changes.uses.push_back(row.tallies()[at].uses);
        changes.successes.push_back(row.tallies()[at].successes);
    };
    // The order of a sparse row's entries bears on its draws, so a new one counts in any case.
    for (std::size_t at = row.sparse; at < row.size; ++at)
        if (at >= note.size || mark(row, at) != marks_[note.start + at]) add(at);
    // A new row keeps one entry in any case, so that a replay makes the row.
    if (note.shared && changes.h.size() == earlier && !row.sparse) add(0);
    if (row.stamp == note.stamp && row.reference == note.reference) return;
    changes.row_tails.push_back(note.tail);
    changes.stamps.push_back(row.stamp);
    changes.references.push_back(row.reference);
}

}  // namespace meps
