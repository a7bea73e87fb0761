#include "meps/additive/layout.hpp"

namespace meps::additive {

void require_known(const Listed& tail, std::size_t observables) {
    for (const Condition& each : tail)
        if (each.observable >= observables) refuse("there is no observable ", each.observable);
}

void Layout::exchange(Archive& archive, std::size_t observables) {
    const auto observable = [&](std::uint32_t& number) {
        number = static_cast<std::uint32_t>(archive.count("observables", number, observables - 1));
    };
    grids.resize(archive.count("families", grids.size(), max_grids));
    for (Grid& grid : grids) {
        grid.resize(archive.count("bodies", grid.size(), observables));
        for (Axis& axis : grid) {
            observable(axis.observable);
            const std::size_t cuts = archive.count("num_cuts", axis.cuts.size(), max_cuts);
            archive.vector("cuts", axis.cuts, cuts, {});
        }
    }
    lookups.resize(archive.count("families", lookups.size(), max_lookups));
    for (Lookup& lookup : lookups) {
        lookup.resize(archive.count("bodies", lookup.size(), observables));
        for (std::uint32_t& number : lookup) observable(number);
    }
    if (archive.restores() ? archive.has("num_listed") : !listed.empty())
        listed.resize(archive.count("num_listed", listed.size(), max_listed));
    for (Listed& tail : listed) {
        tail.resize(archive.count("bodies", tail.size(), max_bodies));
        for (Condition& each : tail) {
            observable(each.observable);
            for (double* bound : {&each.low, &each.high, &each.excluded})
                archive.number("bounds", *bound, {-INFINITY, INFINITY});
        }
    }
    archive.vector("shares", shares, grids.size() + lookups.size() + listed.size(), {0, 1});
}

}  // namespace meps::additive
