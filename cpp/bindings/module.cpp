#include "bindings.hpp"
#include "meps/util/instruction_sets.hpp"

namespace meps {

void bind_all(py::module_& module) {
    module.doc() = "The C++ core of meps. Private: it may change in any release.";

    // Python names the clips, so the exception carries them beside its message.
    static const py::handle walk_error =
        py::exception<WalkError>(module, "WalkError", PyExc_ValueError).release();
    py::register_local_exception_translator([](std::exception_ptr thrown) {
        try {
            if (thrown) std::rethrow_exception(thrown);
        } catch (const WalkError& error) {
            py::set_error(walk_error, py::make_tuple(error.what(), error.clips));
        }
    });

    module.attr("max_clips") = max_clips;
    module.attr("max_groups") = max_groups;
    module.attr("max_magnitude") = max_magnitude;
    module.def("instruction_sets", &instruction_sets);
    module.def("use_instruction_set", &use_instruction_set);

    bind_attributes(module);
    bind_memory(module);
    bind_agent(module);
    bind_tasks(module);
    bind_compiled(module);
    bind_twins(module);
    bind_training(module);
    additive::bind_additive(module);
    rules::bind_rules(module);
    fock::bind_hamiltonians(module);
    fock::bind_photons(module);
    experts::bind_experts(module);
    thought::bind_thought(module);
}

}  // namespace meps

PYBIND11_MODULE(_core, module) { meps::bind_all(module); }
