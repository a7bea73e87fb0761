#include "meps/fock/inference.hpp"

#include <algorithm>

namespace meps::fock {

Path infer_path(const Sector& sector, const std::vector<double>& currents, State start, State end,
                Random& random) {
    if (currents.size() != sector.num_elements()) refuse("give a current for each element");
    // Each state's inflows form a linked list.
    constexpr std::uint32_t none = ~std::uint32_t{0};
    std::vector<std::uint32_t> first(sector.basis.size(), none), next(currents.size());
    for (std::uint32_t i = 0; i < currents.size(); ++i)
        if (currents[i] != 0)
            next[i] =
                std::exchange(first[currents[i] > 0 ? sector.targets[i] : sector.sources[i]], i);

    Path path;
    State at = end;
    for (std::size_t step = 0; step < max_inferred_steps; ++step) {
        double total = at == start;
        for (auto i = first.at(at); i != none; i = next[i]) total += std::abs(currents[i]);
        if (!(total > 0)) break;
        double point = random.uniform() * total - (at == start);
        if (point < 0) {
            std::reverse(path.begin(), path.end());
            return path;
        }
        auto i = first[at];
        while (next[i] != none && (point -= std::abs(currents[i])) >= 0) i = next[i];
        if (currents[i] > 0) path.push_back(sector.terms[sector.term[i]]);
        at = currents[i] > 0 ? sector.sources[i] : sector.targets[i];
    }
    return {};
}

}  // namespace meps::fock
