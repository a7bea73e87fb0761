#include "bindings.hpp"

namespace meps {
namespace {

/// Through the coupling, if there is one; else from clips to clips.
py::object act(SharedAgent& shared, const py::list& observation, const py::handle mask) {
    const auto agent = lock(shared);
    const Clips masked = mask.is_none() ? Clips() : mask.cast<Clips>();
    if (!agent->coupling())
        return py::cast(agent->deliberate(observation.cast<Clips>(), masked, check_signals));
    read_observation(*agent->coupling(), observation, shared.observation);
    if (!masked.empty()) require_clips(masked, agent->memory().edges().num_clips());
    shared.action.resize(agent->coupling()->actions().size());
    agent->act(shared.observation.data(), shared.action.data(), masked, check_signals);
    return py::cast(shared.action);
}

py::dict state(SharedAgent& shared) {
    const Agent::State state = lock(shared)->state();
    const HValues::State& rows = state.h_values;
    Path glowing;
    std::vector<std::uint64_t> lit_at;
    for (const Glow::Mark& mark : state.glow.trail) {
        glowing.push_back(mark.edge);
        lit_at.push_back(mark.walk);
    }
    return py::dict("updates"_a = rows.updates, "tails"_a = to_array(rows.tails),
                    "stamps"_a = to_array(rows.stamps), "sizes"_a = to_array(rows.sizes),
                    "references"_a = to_array(rows.references), "heads"_a = to_array(rows.heads),
                    "h"_a = to_array(rows.h), "uses"_a = to_array(rows.uses),
                    "successes"_a = to_array(rows.successes), "walks"_a = state.glow.walks,
                    "glowing"_a = as_numbers(glowing), "lit_at"_a = lit_at,
                    "baselines"_a = state.baselines, "last_path"_a = as_numbers(state.last_path),
                    "random"_a = state.random);
}

Path read_path(const py::handle list) { return as_path(list.cast<std::vector<EdgeNumbers>>()); }

SharedAgent restored(SharedAgent& fresh, const py::dict& stored) {
    Agent::State state;
    HValues::State& rows = state.h_values;
    rows.updates = stored["updates"].cast<std::uint64_t>();
    read(stored["tails"], rows.tails);
    read(stored["stamps"], rows.stamps);
    read(stored["sizes"], rows.sizes);
    read(stored["references"], rows.references);
    read(stored["heads"], rows.heads);
    read(stored["h"], rows.h);
    read(stored["uses"], rows.uses);
    read(stored["successes"], rows.successes);
    state.glow.walks = stored["walks"].cast<std::uint64_t>();
    const auto lit_at = stored["lit_at"].cast<std::vector<std::uint64_t>>();
    for (const Edge& edge : read_path(stored["glowing"]))
        state.glow.trail.push_back(Glow::Mark{edge, lit_at.at(state.glow.trail.size())});
    state.baselines = stored["baselines"].cast<std::vector<double>>();
    state.last_path = read_path(stored["last_path"]);
    state.random = stored["random"].cast<Random::State>();

    SharedAgent result{{*lock(fresh)}};
    result.object.restore(state);
    return result;
}

template <class Source>
SharedAgent make(std::shared_ptr<Source> source, const Settings& settings, std::uint64_t seed) {
    return SharedAgent{{Agent(std::shared_ptr<const Source>(source), settings, seed)}};
}

void bind_settings(py::module_& module) {
    py::enum_<Policy>(module, "Policy")
        .value("proportional", Policy::proportional)
        .value("softmax", Policy::softmax);
    py::enum_<Update>(module, "Update")
        .value("paper", Update::paper)
        .value("baseline", Update::baseline)
        .value("average", Update::average);
    py::class_<Settings>(module, "Settings")
        .def(py::init<>())
        .def_readwrite("policy", &Settings::policy)
        .def_readwrite("beta", &Settings::beta)
        .def_readwrite("h_min", &Settings::h_min)
        .def_readwrite("update", &Settings::update)
        .def_readwrite("baseline_rate", &Settings::baseline_rate)
        .def_readwrite("forgetting", &Settings::forgetting)
        .def_readwrite("glow_damping", &Settings::glow_damping)
        .def_readwrite("initial_h", &Settings::initial_h)
        .def_readwrite("walk_limit", &Settings::walk_limit);
}

}  // namespace

void bind_agent(py::module_& module) {
    bind_settings(module);
    py::class_<SharedAgent> agent(module, "Agent");
    bind_queries(agent);
    bind_editing(agent);
    bind_history(module, agent);
    agent.def(py::init(&make<Memory>))
        .def(py::init(&make<Coupling>))
        .def("act", &act)
        .def("learn", [](SharedAgent& self, double reward) { lock(self)->learn(reward); })
        .def("learn_parts",
             [](SharedAgent& self, const std::vector<double>& rewards) {
                 lock(self)->learn(rewards.data(), rewards.size());
             })
        .def("end_episode", [](SharedAgent& self) { lock(self)->end_episode(); })
        .def("select_episode",
             [](SharedAgent& self, std::size_t index) { lock(self)->select_episode(index); })
        .def("learning", [](SharedAgent& self) { return lock(self)->learning(); })
        .def("set_learning", [](SharedAgent& self, bool on) { lock(self)->set_learning(on); })
        .def("steps", [](SharedAgent& self) { return lock(self)->h_values().updates(); })
        .def("last_path", [](SharedAgent& self) { return as_numbers(lock(self)->last_path()); })
        .def("copy", [](SharedAgent& self) { return SharedAgent{{*lock(self)}, self.history}; })
        .def("reseed", [](SharedAgent& self, std::uint64_t seed) { lock(self)->reseed(seed); })
        .def("uniform", [](SharedAgent& self) { return lock(self)->random().uniform(); })
        .def("light_nothing", [](SharedAgent& self) { lock(self)->light({}); })
        .def("state", &state)
        .def("restored", &restored);
}

}  // namespace meps
