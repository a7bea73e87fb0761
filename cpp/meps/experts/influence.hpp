// The influence model: where an Expert lands when it aims for a cluster (Appendix A-F).
#pragma once

#include "meps/experts/settings.hpp"
#include "meps/util/archive.hpp"

namespace meps::experts {

class Influence {
  public:
    /// Each aim starts with this many successes, so an Expert trusts itself until it has tried.
    static constexpr double trust = 5;

    struct Landing {
        Cluster cluster;
        double count;
    };

    explicit Influence(const Settings& settings)
        : clusters_(settings.clusters),
          limit_(settings.count_limit),
          attempts_from_(settings.clusters) {}

    void record(Cluster from, Cluster aim, Cluster landed);
    /// The attempts so far, without the initial successes.
    const std::vector<Landing>& landings(Cluster from, Cluster aim) const;
    /// The probability of landing in each cluster.
    std::vector<double> distribution(Cluster from, Cluster aim) const;

    void exchange(Archive& archive);

  private:
    /// The aims ascend, and each has its landings.
    struct Attempts {
        std::vector<Cluster> aims;
        std::vector<std::vector<Landing>> landings;

        /// Where the aim is or belongs. Counting a few is quicker than a search, which branches.
        std::size_t position(Cluster aim) const {
            std::uint32_t lower = 0;
            for (const Cluster each : aims) lower += each < aim;
            return lower;
        }
        bool has(std::size_t at, Cluster aim) const { return at < aims.size() && aims[at] == aim; }
    };

    std::vector<Landing>& find_or_insert(Cluster from, Cluster aim);
    void forget();

    std::size_t clusters_;
    double limit_;
    std::uint64_t attempts_ = 0;
    /// By the present cluster.
    std::vector<Attempts> attempts_from_;
};

}  // namespace meps::experts
