// Trains agents on a task of one's own, and reads off what one of them has learned.
#include <algorithm>
#include <cstdio>
#include <meps/meps.hpp>

// Clips are numbered as they are declared: two for each symptom, then the remedies.
const char* const clip_names[] = {"no fever", "fever", "no cough", "cough", "no itch",
                                  "itch",     "wait",  "syrup",    "cool",  "antibiotic"};

/// Shows three random symptoms. The remedy follows from fever and cough, and the itch distracts.
class Clinic final : public meps::Task {
  public:
    Clinic() : Task({{0, 2}, {0, 2}, {0, 2}}, {{0, 4}}) {}

    std::unique_ptr<Task> clone() const override { return std::make_unique<Clinic>(*this); }

    void reset() override {
        for (meps::Value& symptom : observation_) symptom = random_.below(2);
    }

    meps::Outcome step(const meps::Value* action) override {
        const bool is_cured = *action == 2 * observation_[0] + observation_[1];
        return {is_cured ? 1.0 : -2.0, /*terminated=*/true, /*truncated=*/false};
    }
};

int main() {
    const meps::Layer symptoms{{2}, {2}, {2}}, remedies{{4}};
    // Any two symptoms may lead to one remedy.
    meps::Agent agent = meps::layered_agent({symptoms, remedies}, {{2, 1}});

    Clinic clinic;
    const meps::Plan plan = meps::Plan::of_steps(2000, /*window=*/100);
    const meps::Record all =
        meps::train_ensemble(agent, clinic, plan, /*size=*/100, /*seed=*/0, /*threads=*/2);
    double first = 0, last = 0;
    for (std::size_t member = 0; member < 100; ++member) {
        first += all.rewards[20 * member] / 100;
        last += all.rewards[20 * member + 19] / 100;
    }
    std::printf("Mean reward of 100 agents: %.2f at first, %.2f at last\n", first, last);

    clinic.seed(0);
    clinic.reset();
    meps::train(agent, clinic, plan);
    const auto steps = agent.transitions({1, 3, 4});
    const auto likeliest = std::max_element(
        steps.begin(), steps.end(), [](auto& a, auto& b) { return a.probability < b.probability; });
    const meps::Clips tail = agent.memory().tail(likeliest->edge);
    std::printf("%.0f%%  %s + %s -> %s\n", 100 * likeliest->probability, clip_names[tail[0]],
                clip_names[tail[1]], clip_names[agent.memory().head(likeliest->edge)[0]]);
}
