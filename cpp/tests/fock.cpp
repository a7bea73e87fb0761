// The slow twins are in Python. These tests take the same paths under the sanitizers, and hold the
// kernels to each other and to conservation laws.
#include <doctest/doctest.h>

#include <map>
#include <numeric>

#include "agents.hpp"
#include "meps/fock/detection.hpp"
#include "meps/fock/distribution.hpp"
#include "meps/fock/evolution.hpp"
#include "meps/fock/gradients.hpp"
#include "meps/fock/inference.hpp"
#include "meps/fock/mesh.hpp"
#include "meps/fock/permanent.hpp"
#include "meps/fock/sampling.hpp"
#include "meps/util/instruction_sets.hpp"

using namespace meps;
using namespace meps::fock;
using doctest::Approx;

namespace {

constexpr std::uint32_t modes = 4;
const std::vector<std::uint32_t> all_modes{0, 1, 2, 3};

std::vector<double> mesh_parameters() {
    Random random(0, Role::agent);
    std::vector<double> parameters(modes * (modes - 1));
    for (double& each : parameters) each = 6 * random.uniform();
    return parameters;
}

Photons photons(const Amplitudes& unitary, double loss, double overlap) {
    return Photons(unitary.data(), modes, modes, {0, 0, 2}, loss, overlap);
}

}  // namespace

TEST_CASE("the permanent of all ones is a factorial, on every instruction set") {
    for (const std::string& name : instruction_sets()) {
        use_instruction_set(name);
        for (std::size_t size = 0; size < 14; ++size) {
            const double factorial = std::tgamma(double(size + 1));
            for (const Complex entry : {Complex(1, 0), Complex(0.6, 0.8)}) {
                const Complex found = permanent(Amplitudes(size * size, entry), size);
                CHECK(std::abs(found / factorial - std::pow(entry, size)) < 1e-10);
            }
        }
    }
}

TEST_CASE("the distribution, single detections and samples agree") {
    const Amplitudes unitary = Mesh(modes, mesh_parameters()).rows(all_modes);
    constexpr std::size_t shots = 20'000;
    Random random(0, Role::agent);
    for (const double loss : {0.0, 0.3})
        for (const double overlap : {0.0, 0.6, 1.0}) {
            const Photons light = photons(unitary, loss, overlap);
            const auto exact = distribution(light);
            const auto listed = patterns(modes, 3, loss > 0);
            const auto drawn = sample(light, {}, shots, random);
            REQUIRE(listed.size() == exact.size() * modes);
            std::map<std::vector<unsigned>, double> counts;
            for (auto at = drawn.begin(); at != drawn.end(); at += modes)
                ++counts[{at, at + modes}];
            for (std::size_t i = 0; i < exact.size(); ++i) {
                const std::vector<unsigned> pattern(&listed[i * modes], &listed[i * modes] + modes);
                CHECK(probability(light, {all_modes, pattern}) == Approx(exact[i]).epsilon(1e-12));
                const double expected = shots * exact[i];
                CHECK(std::abs(counts[pattern] - expected) < 5 * std::sqrt(expected) + 1);
            }
        }
}

TEST_CASE("the mesh's gradient agrees with finite differences") {
    const Detection detection{{0, 1, 1, 2}, {1, 1, 0}};
    const auto parameters = mesh_parameters();
    const Mesh mesh(modes, parameters);
    const Amplitudes unitary = mesh.rows(all_modes);
    Amplitudes by_entry(unitary.size());
    add_gradient(photons(unitary, 0.2, 0.7), detection, 1, by_entry.data(), modes);
    const auto gradient = mesh.pull_back(unitary, by_entry);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const auto moved = [&](double by) {
            auto other = parameters;
            other[i] += by;
            return probability(photons(Mesh(modes, other).rows(all_modes), 0.2, 0.7), detection);
        };
        CHECK(gradient[i] == Approx((moved(1e-5) - moved(-1e-5)) / 2e-5).epsilon(1e-8));
    }
}

TEST_CASE("currents carry what clicks, and evolution keeps the norm") {
    const Layer three{{3, 2}};
    const auto edges = std::make_shared<DeclaredEdges>(std::vector<Layer>{three, three, three},
                                                       std::vector<IoSet>(2, IoSet{{1, 1}, {2, 2}}),
                                                       Reach::next_layer);
    const Memory memory(edges, {6, 7, 8}, Walk::feed_forward);
    Random random(0, Role::agent);
    for (const auto particles : {Particles::bosons, Particles::hard_core, Particles::fermions})
        for (const Scope scope : {Scope::both_ways, Scope::forward, Scope::walk}) {
            const Sector sector = explore(memory, {{0, 1}}, {scope, particles, {7}, {}});
            Elements turned{sector.factors, sector.factors};
            for (double& each : turned.imag) each = random.uniform();
            for (const Elements& amplitudes : {Elements{sector.factors, {}}, turned}) {
                Amplitudes state(sector.basis.size());
                state[0] = 1;
                double norm = 0;
                for (const Complex each : evolve(sector, amplitudes, state, {0.0, 3.0}))
                    norm += intensity(each);
                CHECK(norm == Approx(2).epsilon(1e-12));

                const Measured run = stroboscope(sector, amplitudes, 0, 0.7, 4);
                std::vector<double> gain(state.size());
                for (std::size_t i = 0; i < sector.num_elements(); ++i) {
                    gain[sector.targets[i]] += run.currents[i];
                    gain[sector.sources[i]] -= run.currents[i];
                }
                for (State end = 0; end < state.size(); ++end) {
                    if (!sector.ends[end]) continue;
                    CHECK(gain[end] == Approx(run.clicks[end]).epsilon(1e-10));
                    if (run.clicks[end] > 1e-6)
                        CHECK(!infer_path(sector, run.currents, 0, end, random).empty());
                }
            }
        }
}

TEST_CASE("the gradient of the clicks agrees with finite differences, for each kind of state") {
    const Agent agent = layered_agent({{{2, 1, false}}, {{2, 1, false}}, {{2, 1, false}}}, {},
                                      Walk::feed_forward, Settings());
    const Sector sector = explore(agent.memory(), {{0, 1}}, {Scope::forward, {}, {}, {}});
    Random random(0, Role::agent);
    Generator mixed;
    for (std::size_t i = 0; i < sector.num_elements(); ++i) {
        mixed.amplitudes.emplace_back(random.uniform(), random.uniform());
        mixed.rates.push_back(0.1 + random.uniform());
    }
    std::vector<double> slopes(sector.basis.size());
    for (double& each : slopes) each = random.uniform();
    for (const Generator& at : {mixed, Generator{mixed.amplitudes, {}}, Generator{{}, mixed.rates}})
        for (const Protocol& protocol : {Protocol{0, 0.7, 2}, Protocol{0, 0.1, 12}}) {
            const auto value = [&](double nudge) {
                Generator moved = at;
                for (Complex& each : moved.amplitudes) each += Complex(nudge, 2 * nudge);
                for (double& each : moved.rates) each += nudge;
                const auto clicks = click_probabilities(sector, moved, protocol);
                return std::inner_product(clicks.begin(), clicks.end(), slopes.begin(), 0.0);
            };
            const Generator gradient = click_gradient(sector, at, protocol, slopes);
            double slope = std::accumulate(gradient.rates.begin(), gradient.rates.end(), 0.0);
            for (const Complex each : gradient.amplitudes) slope += each.real() + 2 * each.imag();
            CHECK(slope == Approx((value(1e-6) - value(-1e-6)) / 2e-6).epsilon(1e-6));
        }
}
