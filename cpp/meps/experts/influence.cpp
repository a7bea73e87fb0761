#include "meps/experts/influence.hpp"

namespace meps::experts {
namespace {

constexpr std::uint64_t forgetting_period = 100;
/// Dropping smaller counts bounds the model's size.
constexpr double negligible = 0.01;

}  // namespace

std::vector<Influence::Landing>& Influence::find_or_insert(Cluster from, Cluster aim) {
    Attempts& attempts = attempts_from_.at(from);
    const std::size_t at = attempts.position(aim);
    if (!attempts.has(at, aim)) {
        attempts.aims.insert(attempts.aims.begin() + at, aim);
        attempts.landings.emplace(attempts.landings.begin() + at);
    }
    return attempts.landings[at];
}

void Influence::record(Cluster from, Cluster aim, Cluster landed) {
    std::vector<Landing>& known = find_or_insert(from, aim);
    const auto found = std::find_if(known.begin(), known.end(),
                                    [&](const Landing& each) { return each.cluster == landed; });
    (found == known.end() ? known.emplace_back(Landing{landed, 0}) : *found).count += 1;
    if (++attempts_ % forgetting_period == 0) forget();
}

const std::vector<Influence::Landing>& Influence::landings(Cluster from, Cluster aim) const {
    static const std::vector<Landing> untried;
    if (static_cast<std::size_t>(from) >= clusters_) return untried;
    const Attempts& attempts = attempts_from_[from];
    const std::size_t at = attempts.position(aim);
    return attempts.has(at, aim) ? attempts.landings[at] : untried;
}

std::vector<double> Influence::distribution(Cluster from, Cluster aim) const {
    std::vector<double> shares(clusters_);
    double attempts = shares.at(aim) = trust;
    for (const auto& [landed, count] : landings(from, aim)) {
        shares[landed] += count;
        attempts += count;
    }
    for (double& share : shares) share /= attempts;
    return shares;
}

void Influence::forget() {
    double total = 0;
    for (const Attempts& attempts : attempts_from_)
        for (const std::vector<Landing>& known : attempts.landings)
            for (const Landing& landing : known) total += landing.count;
    if (total <= limit_) return;
    for (auto& [aims, landings] : attempts_from_) {
        for (auto at = static_cast<std::ptrdiff_t>(aims.size()); at-- > 0;) {
            std::vector<Landing>& known = landings.begin()[at];
            for (Landing& landing : known) landing.count *= limit_ / total;
            const auto faded = [](const Landing& each) { return each.count < negligible; };
            known.erase(std::remove_if(known.begin(), known.end(), faded), known.end());
            if (!known.empty()) continue;
            aims.erase(aims.begin() + at);
            landings.erase(landings.begin() + at);
        }
    }
}

void Influence::exchange(Archive& archive) {
    std::vector<Cluster> moves;
    std::vector<double> counts;
    for (std::size_t from = 0; from < clusters_; ++from) {
        const auto& [aims, landings] = attempts_from_[from];
        for (std::size_t at = 0; at < aims.size(); ++at) {
            for (const Landing& landing : landings[at]) {
                moves.insert(moves.end(), {static_cast<Cluster>(from), aims[at], landing.cluster});
                counts.push_back(landing.count);
            }
        }
    }
    const std::size_t size = archive.count("influence_sizes", counts.size(), never / 4);
    archive.vector("influence_moves", moves, 3 * size, {0, static_cast<Cluster>(clusters_ - 1)});
    archive.vector("influence_counts", counts, size, {0, 1e16});
    archive.number("influence_attempts", attempts_);
    attempts_from_.assign(clusters_, {});
    for (std::size_t i = 0; i < size; ++i)
        find_or_insert(moves[3 * i], moves[3 * i + 1]).push_back({moves[3 * i + 2], counts[i]});
}

}  // namespace meps::experts
