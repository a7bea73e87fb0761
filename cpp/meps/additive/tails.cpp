#include "meps/additive/tails.hpp"

#include <cstring>

#include "meps/util/instruction_sets.hpp"

namespace meps::additive {
namespace {

/// The values that all lookups' tails may hold together.
constexpr std::size_t most_values = 1 << 23;

constexpr std::size_t grids_at_once = 16;

template <class ValueAt>
std::uint64_t hash_of_values(std::size_t count, std::uint64_t salt, ValueAt value_at) {
    std::uint64_t hash = 0, place = scramble(salt);
    for (std::size_t i = 0; i < count; ++i) {
        const double value = value_at(i);
        std::uint64_t bits;
        std::memcpy(&bits, &value, sizeof bits);
        // A sum, so that the processor can work on many values at once.
        hash += scramble(bits ^ (place += 0x9e3779b97f4a7c15));
    }
    return hash;
}

/// How many of `max_cuts` ascending cuts lie at or below the value. It has no branch to mispredict.
std::size_t level_of(const double* cuts, double value) {
    std::size_t level = 0;
#pragma GCC unroll 8
    for (std::size_t half = (max_cuts + 1) / 2; half > 0; half /= 2)
        level += half & -static_cast<std::size_t>(cuts[level + half - 1] <= value);
    return level;
}

/// Adds each observable's offsets to the grids' first tails.
struct AddOffsets {
    template <std::size_t>
    [[gnu::always_inline]] static void run(const std::uint16_t* const* offsets, std::size_t count,
                                           const Tail* firsts, std::size_t grids,
                                           Tail* __restrict tails) {
        typedef std::uint16_t Cells
            __attribute__((vector_size(2 * grids_at_once), aligned(2), may_alias));
        std::uint16_t cells[max_grids];
        for (std::size_t first = 0; first < grids; first += grids_at_once) {
            Cells sums{};
            for (std::size_t i = 0; i < count; ++i)
                sums += *reinterpret_cast<const Cells*>(offsets[i] + first);
            *reinterpret_cast<Cells*>(cells + first) = sums;
        }
        for (std::size_t grid = 0; grid < grids; ++grid) tails[grid] = firsts[grid] + cells[grid];
    }
};

}  // namespace

std::uint64_t hash_of(const Lookup& lookup, const double* observation, std::uint64_t salt) {
    return hash_of_values(lookup.size(), salt,
                          [&](std::size_t i) { return observation[lookup[i]]; });
}

TailIndex::TailIndex(Layout layout, std::size_t most)
    : layout_(std::move(layout)),
      most_(most),
      padded_grids_((layout_.grids.size() + grids_at_once - 1) / grids_at_once * grids_at_once),
      first_of_grid_{no_tail + 1} {
    for (const Grid& grid : layout_.grids) {
        std::size_t cells = 1;
        for (const Axis& axis : grid)
            if ((cells *= axis.cuts.size() + 1) > max_cells)
                refuse("a grid has more than ", max_cells, " cells");
        first_of_grid_.push_back(first_of_grid_.back() + static_cast<Tail>(cells));
    }
    first_made_ = first_of_grid_.back() + static_cast<Tail>(layout_.listed.size());
    if (size() > most) refuse("the memory has ", size(), " tails, and there is room for ", most);
    add_rulers();
}

void TailIndex::add_rulers() {
    std::map<std::uint32_t, Ruler> rulers;
    for (const Grid& grid : layout_.grids)
        for (const auto& [observable, cuts] : grid) {
            if (std::adjacent_find(cuts.begin(), cuts.end(), std::greater_equal{}) != cuts.end())
                refuse("the cuts of an axis must ascend");
            std::vector<double>& all = rulers[observable].cuts;
            all.insert(all.end(), cuts.begin(), cuts.end());
        }
    for (auto& [observable, ruler] : rulers) {
        std::vector<double>& cuts = ruler.cuts;
        std::sort(cuts.begin(), cuts.end());
        cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
        if (cuts.size() > max_cuts) refuse("an observable has more than ", max_cuts, " cuts");
        ruler.observable = observable;
        ruler.offsets.resize((cuts.size() + 1) * padded_grids_);
    }
    for (std::size_t grid = 0; grid < layout_.grids.size(); ++grid) {
        std::size_t stride = 1;
        for (const auto& [observable, cuts] : layout_.grids[grid]) {
            Ruler& ruler = rulers[observable];
            for (std::size_t level = 1, bin = 0; level <= ruler.cuts.size(); ++level) {
                bin += bin < cuts.size() && cuts[bin] == ruler.cuts[level - 1];
                ruler.offsets[level * padded_grids_ + grid] +=
                    static_cast<std::uint16_t>(bin * stride);
            }
            stride *= cuts.size() + 1;
        }
    }
    for (auto& [observable, ruler] : rulers) {
        ruler.cuts.resize(max_cuts, INFINITY);
        rulers_.push_back(std::move(ruler));
    }
}

void TailIndex::excite(const double* observation, Tail* __restrict tails) const {
    const std::size_t grids = layout_.grids.size();
    const std::uint16_t* offsets[max_observables];
    std::size_t count = 0;
    for (const Ruler& ruler : rulers_) {
        const std::size_t level = level_of(ruler.cuts.data(), observation[ruler.observable]);
        offsets[count++] = &ruler.offsets[level * padded_grids_];
    }
    if (grids > 0) run_vectorised<AddOffsets>(offsets, count, first_of_grid_.data(), grids, tails);
    for (std::size_t i = 0; i < layout_.lookups.size(); ++i)
        tails[grids + i] = slots_[slot_of(hash_of(layout_.lookups[i], observation, i))];
    tails += grids + layout_.lookups.size();
    Tail tail = first_of_grid_.back();
    for (const Listed& each : layout_.listed) *tails++ = is_excited(each, observation) * tail++;
}

std::size_t TailIndex::slot_of(std::uint64_t hash) const {
    const std::size_t last = slots_.size() - 1;
    std::size_t slot = hash & last;
    while (slots_[slot] != no_tail && made_[slots_[slot] - first_made_].hash != hash)
        slot = (slot + 1) & last;
    return slot;
}

void TailIndex::complete(const double* observation, Tail* tails) {
    tails += layout_.grids.size();
    for (std::uint32_t i = 0; i < layout_.lookups.size(); ++i) {
        if (tails[i] != no_tail) continue;
        double values[max_observables];
        double* value = values;
        for (const std::uint32_t each : layout_.lookups[i]) *value++ = observation[each];
        tails[i] = make(i, values);
    }
}

Tail TailIndex::make(std::uint32_t lookup, const double* values) {
    const std::size_t count = layout_.lookups[lookup].size();
    const std::uint64_t hash =
        hash_of_values(count, lookup, [&](std::size_t i) { return values[i]; });
    if (const Tail found = slots_[slot_of(hash)]; found != no_tail) return found;
    if (size() >= most_ || values_.size() + count > most_values) return no_tail;

    if (4 * made_.size() >= slots_.size()) {
        slots_.assign(2 * slots_.size(), no_tail);
        Tail tail = first_made_;
        for (const Made& each : made_) slots_[slot_of(each.hash)] = tail++;
    }
    const auto tail = slots_[slot_of(hash)] = static_cast<Tail>(size());
    made_.push_back({hash, lookup, static_cast<std::uint32_t>(values_.size())});
    values_.insert(values_.end(), values, values + count);
    return tail;
}

std::vector<std::pair<Tail, Tail>> TailIndex::adopt(const TailIndex& other) {
    const std::vector<Lookup>& ours = layout_.lookups;
    std::vector<std::uint32_t> places;
    for (const Lookup& lookup : other.layout_.lookups)
        places.push_back(
            static_cast<std::uint32_t>(std::find(ours.begin(), ours.end(), lookup) - ours.begin()));
    std::vector<std::pair<Tail, Tail>> result;
    Tail theirs = other.first_made_;
    for (const Made& each : other.made_) {
        if (const std::uint32_t lookup = places[each.lookup]; lookup < ours.size())
            if (const Tail tail = make(lookup, other.values_.data() + each.first_value))
                result.emplace_back(tail, theirs);
        ++theirs;
    }
    return result;
}

std::size_t TailIndex::family_of(Tail tail) const {
    if (tail == no_tail || tail >= size()) refuse("there is no tail ", tail);
    if (tail >= first_made_) return layout_.grids.size() + made_[tail - first_made_].lookup;
    if (tail >= first_of_grid_.back()) return families() - (first_made_ - tail);
    const auto after = std::upper_bound(first_of_grid_.begin(), first_of_grid_.end(), tail);
    return static_cast<std::size_t>(after - first_of_grid_.begin() - 1);
}

std::vector<Condition> TailIndex::conditions(Tail tail) const {
    std::vector<Condition> result;
    const std::size_t family = family_of(tail);
    if (family < layout_.grids.size()) {
        std::size_t digits = tail - first_of_grid_[family];
        for (const auto& [observable, cuts] : layout_.grids[family]) {
            const std::size_t bin = digits % (cuts.size() + 1);
            digits /= cuts.size() + 1;
            result.push_back({observable, bin > 0 ? cuts[bin - 1] : -INFINITY,
                              bin < cuts.size() ? cuts[bin] : INFINITY});
        }
        return result;
    }
    if (tail < first_made_) return layout_.listed[tail - first_of_grid_.back()];
    const Made& made = made_[tail - first_made_];
    const double* value = values_.data() + made.first_value;
    for (const std::uint32_t observable : layout_.lookups[made.lookup]) {
        result.push_back({observable, *value, *value});
        ++value;
    }
    return result;
}

void TailIndex::exchange(Archive& archive) {
    const std::size_t lookups = layout_.lookups.size();
    const std::size_t count = archive.count("num_made", made_.size(), lookups ? most_ : 0);
    double restored[max_observables];
    for (std::size_t i = 0; i < count; ++i) {
        const Made made = archive.restores() ? Made{} : made_[i];
        const std::size_t lookup = archive.count("made_lookups", made.lookup, lookups - 1);
        double* values = archive.restores() ? restored : values_.data() + made.first_value;
        archive.numbers("made_values", values, layout_.lookups[lookup].size(), {});
        if (!archive.restores()) continue;
        make(static_cast<std::uint32_t>(lookup), values);
        if (made_.size() != i + 1) refuse("made_values holds a tail twice, or too many");
    }
}

}  // namespace meps::additive
