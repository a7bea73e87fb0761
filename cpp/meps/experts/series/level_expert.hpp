// An Expert for one number: clusters of its levels, and the sequences in which they come.
#pragma once

#include "meps/experts/series/novelty.hpp"
#include "meps/experts/series/tuning.hpp"

namespace meps::experts::series {

class LevelExpert {
  public:
    /// The centres of a sequence's clusters, the present one last.
    using Sequence = std::array<double, sequence_length>;

    /// Of the input as a level, and as the end of a sequence. Up to 0, there is none.
    struct Novelty {
        double level = 0, sequence = 0;
    };

    /// An input is a mean over `steps`, and the clusters of a sequence lie that far apart.
    explicit LevelExpert(std::size_t steps)
        : steps_(steps),
          levels_(1, most_levels, steps),
          sequences_(sequence_length, most_sequences, steps * sequence_length),
          winners_(steps * sequence_length),
          doubts_(steps * sequence_length) {}

    /// Judges an input, which may be a gap, and then learns it. A distance up to `doubt` may come
    /// from gaps, and is no novelty. The range counts as at least `least_range`, which is above 0.
    Novelty take(double input, double doubt, double least_range, double now);

    const Centres& levels() const { return levels_.centres(); }
    /// That of its levels as of the latest input. It is never 0.
    double range() const { return range_; }
    double input() const { return input_; }
    /// The latest sequence, which may have gaps.
    Sequence sequence() const;
    /// The known sequence that most often began like the latest. If that has a gap, the result has
    /// only its last level, which is the nearest known one. Call it only after a novelty.
    Sequence expected(double now);

    void exchange(Archive& archive);

  private:
    void measure_range(double least_range);

    std::size_t steps_;
    NoveltyTable levels_, sequences_;
    Recent winners_, doubts_;
    double input_ = gap, range_ = 1;
};

}  // namespace meps::experts::series
