#include <pybind11/complex.h>

#include "bindings.hpp"
#include "meps/fock/evolution.hpp"
#include "meps/fock/gradients.hpp"
#include "meps/fock/inference.hpp"
#include "meps/fock/weights.hpp"

namespace meps::fock {
namespace {

/// A sector with the memory that it is of, since only that memory's h-values fit its hyperedges.
struct BoundSector : Sector {
    std::shared_ptr<const Memory> memory;

    void require_memory_of(const Agent& agent) const {
        if (&agent.memory() != memory.get()) refuse("the sector is of another memory");
    }
};

BoundSector explored(std::shared_ptr<Memory> memory, const std::vector<Excitations>& starts,
                     Scope scope, Particles particles, const Clips& masked,
                     std::optional<unsigned> max_excitations) {
    const Exploration how{scope, particles, masked, max_excitations};
    return {interruptible(
                [&](auto check) { return explore(present<Memory>(memory), starts, how, check); }),
            memory};
}

Elements elements(const py::array& amplitudes) {
    if (amplitudes.dtype().kind() != 'c') return {flattened<double>(amplitudes), {}};
    const auto part = [&](const char* name) {
        return flattened(amplitudes.attr(name).cast<Array<double>>());
    };
    return {part("real"), part("imag")};
}

template <auto member>
auto column(const BoundSector& sector) {
    return to_array(sector.*member);
}

void bind_sector(py::module_& module) {
    py::class_<BoundSector>(module, "Sector")
        .def(py::init(&explored))
        .def("__len__", [](const BoundSector& self) { return self.basis.size(); })
        .def("find", [](const BoundSector& self,
                        const Excitations& state) { return self.basis.find(state); })
        .def("state",
             [](const BoundSector& self, State state) {
                 Excitations excitations;
                 self.basis.read(state, excitations);
                 return excitations;
             })
        .def("excitations",
             [](const BoundSector& self) {
                 return py::make_tuple(to_array(self.basis.clips()), to_array(self.basis.starts()));
             })
        .def("terms", [](const BoundSector& self) { return as_numbers(self.terms); })
        .def("ends", &column<&Sector::ends>)
        .def("sources", &column<&Sector::sources>)
        .def("targets", &column<&Sector::targets>)
        .def("term", &column<&Sector::term>)
        .def("factors", &column<&Sector::factors>)
        .def("weights",
             [](const BoundSector& self, SharedAgent& shared, Normalisation normalisation) {
                 const auto agent = lock(shared);
                 self.require_memory_of(*agent);
                 return to_array(weights(self, agent->h_values(), normalisation));
             })
        .def("norm",
             [](const BoundSector& self, const py::array& amplitudes) {
                 return Propagator(self, elements(amplitudes)).norm();
             })
        .def("evolve",
             [](const BoundSector& self, const py::array& amplitudes, const Array<Complex>& state,
                const Array<double>& times) {
                 return to_array(interruptible(
                     [&, a = elements(amplitudes), s = flattened(state),
                      t = flattened(times)](auto check) { return evolve(self, a, s, t, check); }));
             })
        .def("stroboscope",
             [](const BoundSector& self, const py::array& amplitudes, State start, double dt,
                std::size_t measurements) {
                 Measured found = interruptible([&, a = elements(amplitudes)](auto check) {
                     return stroboscope(self, a, start, dt, measurements, check);
                 });
                 return to_arrays(found.clicks, found.currents);
             })
        .def("click_probabilities",
             [](const BoundSector& self, const Array<Complex>& amplitudes,
                const Array<double>& rates, State start, double dt, std::size_t measurements) {
                 const Generator generator{flattened(amplitudes), flattened(rates)};
                 return to_array(interruptible([&](auto check) {
                     return click_probabilities(self, generator, {start, dt, measurements}, check);
                 }));
             })
        .def("click_gradient",
             [](const BoundSector& self, const Array<Complex>& amplitudes,
                const Array<double>& rates, State start, double dt, std::size_t measurements,
                const Array<double>& slopes) {
                 const Generator generator{flattened(amplitudes), flattened(rates)};
                 Generator found = interruptible([&, s = flattened(slopes)](auto check) {
                     return click_gradient(self, generator, {start, dt, measurements}, s, check);
                 });
                 return to_arrays(found.amplitudes, found.rates);
             })
        .def("edge",
             [](const BoundSector& self, std::size_t element) {
                 return as_numbers(self.terms[self.term.at(element)]);
             })
        .def("light_inferred_path", [](const BoundSector& self, SharedAgent& shared,
                                       const Array<double>& currents, State start, State end) {
            const auto agent = lock(shared);
            self.require_memory_of(*agent);
            agent->light(infer_path(self, flattened(currents), start, end, agent->random()));
        });
}

}  // namespace

void bind_hamiltonians(py::module_& module) {
    py::register_local_exception<TooLargeError>(module, "TooLargeError", PyExc_ValueError);
    module.attr("max_states") = max_states;
    module.attr("max_bodies") = max_bodies;
    module.attr("max_stored_excitations") = max_stored_excitations;
    module.attr("max_kept_amplitudes") = max_kept_amplitudes;
    module.attr("max_phase") = max_phase;
    module.attr("negligible") = negligible;
    py::enum_<Particles>(module, "Particles")
        .value("bosons", Particles::bosons)
        .value("hard_core", Particles::hard_core)
        .value("fermions", Particles::fermions);
    py::enum_<Scope>(module, "Scope")
        .value("both_ways", Scope::both_ways)
        .value("forward", Scope::forward)
        .value("walk", Scope::walk)
        .value("hop", Scope::hop);
    py::enum_<Normalisation>(module, "Normalisation")
        .value("none", Normalisation::none)
        .value("overall", Normalisation::overall)
        .value("by_source", Normalisation::by_source);
    module.def("all_states", &all_states);
    module.def("light_path", [](SharedAgent& shared, const std::vector<EdgeNumbers>& path) {
        lock(shared)->light(as_path(path));
    });
    bind_sector(module);
}

}  // namespace meps::fock
