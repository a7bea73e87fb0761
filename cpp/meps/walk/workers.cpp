#include "meps/walk/workers.hpp"

#include <chrono>
#include <future>
#include <vector>

namespace meps {

void run_workers(std::size_t threads, const std::function<void(Pulse&)>& work,
                 const Progress& progress) {
    std::vector<Pulse> pulses(threads);
    const auto stop_all = [&] {
        for (Pulse& pulse : pulses) pulse.stop();
    };
    const auto guarded = [&](Pulse& pulse) {
        try {
            work(pulse);
        } catch (const Pulse::Stopped&) {
            // Whoever asked for the stop has the exception that matters.
        } catch (...) {
            stop_all();
            throw;
        }
    };

    // Declared last: a future's destructor waits for its thread, which uses all of the above.
    std::vector<std::future<void>> workers;
    workers.reserve(threads);
    try {
        for (Pulse& pulse : pulses)
            workers.push_back(std::async(std::launch::async, guarded, std::ref(pulse)));
        for (auto& worker : workers) {
            while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
                std::uint64_t done = 0;
                for (const Pulse& pulse : pulses) done += pulse.done();
                if (progress) progress(done);
            }
            worker.get();
        }
    } catch (...) {
        stop_all();
        throw;
    }
}

}  // namespace meps
