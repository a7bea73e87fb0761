// The influence model: where an Expert lands when it aims for a cluster (Appendix A-F).
#pragma once

#include <map>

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
          landings_(settings.clusters) {}

    void record(Cluster from, Cluster aim, Cluster landed);
    /// The attempts so far, without the initial successes.
    const std::vector<Landing>& landings(Cluster from, Cluster aim) const;
    /// The probability of landing in each cluster.
    std::vector<double> distribution(Cluster from, Cluster aim) const;

    void exchange(Archive& archive);

  private:
    void forget();

    std::size_t clusters_;
    double limit_;
    std::uint64_t attempts_ = 0;
    /// By the present cluster, and then by the aim.
    std::vector<std::map<Cluster, std::vector<Landing>>> landings_;
};

}  // namespace meps::experts
