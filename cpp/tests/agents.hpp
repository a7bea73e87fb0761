// Ready-made agents and plans, for the tests and the benchmark.
#pragma once

#include <numeric>

#include "meps/walk/declared_edges.hpp"
#include "meps/walk/training.hpp"

namespace meps {

/// The first layer is observed, and all the others are read out.
inline Agent layered_agent(const std::vector<Layer>& layers, const IoSet& io, Walk walk,
                           const Settings& settings = {}) {
    const auto edges = std::make_shared<DeclaredEdges>(
        layers, std::vector<IoSet>(layers.size() - 1, io), Reach::next_layer);
    std::vector<Factor> percepts, actions;
    Clip clip = 0;
    for (const Layer& layer : layers) {
        auto& factors = clip == 0 ? percepts : actions;
        for (const Group& group : layer) {
            if (group.cutoff == 1) factors.push_back({"", 0, group.size, clip, false});
            for (Clip i = 0; group.cutoff > 1 && i < group.size; ++i)
                factors.push_back({"", 0, 2, clip + i, true});
            clip += group.size;
        }
    }
    Clips last(clip - edges->layer_ends()[layers.size() - 2]);
    std::iota(last.begin(), last.end(), clip - last.size());
    const auto memory = std::make_shared<Memory>(edges, last, walk);
    return Agent(std::make_shared<const Coupling>(memory, percepts, actions), settings, 0);
}

/// The paper's agent for Computer Maintenance with cutoff 2.
inline Agent technician() {
    const Group five{5, 2, true};
    Settings settings;
    settings.beta = {0.5};
    return layered_agent({{{8, 2, true}}, {five, five}, {five, {4, 2, true}}}, {},
                         Walk::discard_passive, settings);
}

/// Keeps the mean reward alone.
inline Plan steps(std::uint64_t count) { return Plan{count, unlimited, unlimited, count, false}; }

inline Plan episodes(std::uint64_t count) {
    return Plan{unlimited, count, unlimited, unlimited, true};
}

}  // namespace meps
