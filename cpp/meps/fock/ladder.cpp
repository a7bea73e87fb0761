#include "meps/fock/ladder.hpp"

#include <algorithm>

namespace meps::fock {

double apply_term(const Clips& tail, const Clips& head, Particles particles,
                  const Excitations& state, Excitations& result) {
    result = state;
    double squared = 1;
    std::ptrdiff_t swaps = 0;
    for (auto clip = tail.rbegin(); clip != tail.rend(); ++clip) {
        const auto [first, end] = std::equal_range(result.begin(), result.end(), *clip);
        if (first == end) return 0;
        squared *= static_cast<double>(end - first);
        swaps += first - result.begin();
        result.erase(first);
    }
    for (auto clip = head.rbegin(); clip != head.rend(); ++clip) {
        const auto [first, end] = std::equal_range(result.begin(), result.end(), *clip);
        if (first != end && particles != Particles::bosons) return 0;
        squared *= static_cast<double>(end - first + 1);
        swaps += first - result.begin();
        result.insert(first, *clip);
    }
    return particles == Particles::fermions && swaps % 2 ? -1 : std::sqrt(squared);
}

std::vector<Excitations> all_states(Clip num_clips, unsigned count, Particles particles) {
    const Clip gap = particles != Particles::bosons;
    std::vector<Excitations> states;
    Excitations state;
    const auto extend = [&](const auto& self, Clip first) -> void {
        if (state.size() == count) return states.push_back(state);
        const std::size_t room = gap * (count - state.size() - 1);
        for (Clip clip = first; clip + room < num_clips; ++clip) {
            state.push_back(clip);
            self(self, clip + gap);
            state.pop_back();
        }
    };
    extend(extend, 0);
    return states;
}

}  // namespace meps::fock
