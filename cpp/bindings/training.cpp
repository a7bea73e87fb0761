#include "meps/walk/training.hpp"

#include "bindings.hpp"

namespace meps {
namespace {

py::tuple train_one(SharedAgent& shared, Task& task, const Plan plan, const py::function& report,
                    Interval* interval) {
    const auto agent = lock(shared);
    std::optional<HistoryRecording> recording;
    if (interval) recording.emplace(HistoryRecording{shared.own_history(), *interval});
    return train_on_copy(task, report, [&](Task& own, const Progress& progress) {
        return train(*agent, own, plan, progress, recording ? &*recording : nullptr);
    });
}

py::tuple train_many(SharedAgent& shared, const Task& task, const Plan plan, std::size_t size,
                     std::uint64_t seed, std::size_t threads, const py::function& report) {
    // Other Python threads go on meanwhile, so the workers get copies.
    const Agent agent = *lock(shared);
    const std::unique_ptr<Task> own = task.clone();
    return as_arrays(with_progress(report, [&](const Progress& progress) {
        return train_ensemble(agent, *own, plan, size, seed, threads, progress);
    }));
}

}  // namespace

void bind_training(py::module_& module) {
    module.attr("unlimited") = unlimited;
    module.attr("max_threads") = max_threads;

    py::class_<Plan>(module, "Plan")
        .def(py::init<std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t, bool>())
        .def_readwrite("use_mask", &Plan::use_mask)
        .def_readwrite("cut", &Plan::cut)
        .def(
            "follow", [](Plan& plan, Course& course) { plan.course = &course; },
            py::keep_alive<1, 2>())
        .def("check", &Plan::check);

    py::class_<Course>(module, "Course")
        .def(py::init<const Plan&, std::uint64_t>())
        .def_readonly("recorder", &Course::recorder)
        .def_readonly("stretch", &Course::stretch)
        .def_readwrite("steps", &Course::steps)
        .def_readwrite("episodes", &Course::episodes)
        .def_readwrite("cuts", &Course::cuts)
        .def_readwrite("is_stopped", &Course::is_stopped)
        .def_readonly("is_over", &Course::is_over);

    py::class_<Recorder>(module, "Recorder")
        .def(py::init<const Plan&>())
        .def("step", [](Recorder& recorder, double reward) { recorder.step(reward, {}); })
        .def("step_in_parts", &Recorder::step)
        .def("latest_returns",
             [](const Recorder& recorder, std::size_t count) {
                 const std::vector<double>& all = recorder.returns();
                 const double* end = all.data() + all.size();
                 return to_array(std::vector(end - std::min(count, all.size()), end));
             })
        .def("end_episode", &Recorder::end_episode)
        .def("take", [](Recorder& recorder) { return as_arrays(recorder.take()); });

    module.def("seating", &Seating::of<SharedAgent>, py::keep_alive<0, 1>());
    module.def("train", &train_one);
    module.def("train_ensemble", &train_many);
    module.def("play_randomly",
               [](Task& task, const Plan plan, std::uint64_t seed, const py::function& report) {
                   return train_on_copy(task, report, [&](Task& own, const Progress& progress) {
                       return play_randomly(own, plan, seed, progress);
                   });
               });
    module.def("member_seeds", [](std::uint64_t seed, std::uint64_t index) {
        const MemberSeeds seeds(seed, index);
        return std::pair{seeds.agent, seeds.environment};
    });
}

}  // namespace meps
