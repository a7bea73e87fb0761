// What a Temporal Pooler has learned: sequences of clusters, with their counts, contexts and
// rewards.
#pragma once

#include <array>
#include <unordered_map>

#include "meps/experts/settings.hpp"
#include "meps/util/archive.hpp"

namespace meps::experts {

/// Rewards and punishments travel apart, both as magnitudes, since values are maxima.
inline constexpr std::size_t channels = 2;

/// A change of an Expert's winner.
struct Event {
    Cluster cluster = none;
    /// Summed since the event before.
    std::array<double, channels> earned{};
    /// 1 if a teacher acted, and else 0.
    double demonstrated = 0;
    /// The providers' signals in a row. A silent provider's are all 0.
    std::vector<double> context;
};

class SequenceTable {
  public:
    using Row = std::uint32_t;

    SequenceTable(const Settings& settings, std::size_t context_width);

    std::size_t size() const { return counts_.size(); }
    const Cluster* clusters(Row row) const { return &clusters_[row * length_]; }
    double count(Row row) const { return counts_[row] / unit_; }

    /// The mean that was earned on entering the position `ahead` steps past the present, from 1.
    double earned(Row row, std::size_t ahead, std::size_t channel) const {
        return sums(row)[(ahead - 1) * channels + channel] / counts_[row];
    }
    /// Starts to fetch the row's sums, or the first of many.
    void prefetch(Row row) const {
        constexpr std::size_t line = 8, most = 8 * line;
        for (std::size_t at = 0; at < std::min(width_, most); at += line)
            __builtin_prefetch(sums(row) + at);
    }

    /// If not, all that was earned in this channel is 0.
    bool has_earned(std::size_t channel) const { return has_earned_[channel]; }
    /// The share of times that a teacher took the step after the present.
    double demonstrated(Row row) const { return sums(row)[contexts_at_ - 1] / counts_[row]; }
    /// The sum over j of signal[j] times the likelihood of the context element offset + j at a
    /// position. `total` is the sum of the signal.
    double agreement(Row row, std::size_t position, std::size_t offset, const double* signal,
                     std::size_t width, double total) const {
        const double* seen = sums(row) + contexts_at_ + position * context_width_ + offset;
        const double prior = settings_.context_prior * unit_;
        return (dot(seen, signal, width) + prior * total) / (counts_[row] + 2 * prior);
    }

    /// Counts a window of as many events as a sequence has.
    void learn(const Event* window);

    /// Finds the rows whose lookbehind has the fewest mismatches with these clusters, in ascending
    /// order. Among those, rows that agree about the present are preferred.
    void best_matches(const Cluster* recent, std::vector<Row>& rows) const;

    void exchange(Archive& archive);

  private:
    static double dot(const double* one, const double* other, std::size_t size) {
        // Separate sums, so that no addition waits for the one before.
        double sums[4] = {};
        std::size_t i = 0;
        for (; i + 4 <= size; i += 4)
            for (std::size_t lane = 0; lane < 4; ++lane)
                sums[lane] += one[i + lane] * other[i + lane];
        for (; i < size; ++i) sums[0] += one[i] * other[i];
        return (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }

    const double* sums(Row row) const { return &sums_[row * width_]; }
    std::uint64_t key(const Cluster* sequence) const;
    Row find_or_insert(const Cluster* sequence);
    void index(Row row);
    void forget();

    Settings settings_;
    std::size_t length_, context_width_, contexts_at_, width_;
    std::vector<Cluster> clusters_;
    /// Both in units of 1 / unit_, so that forgetting changes that one number.
    std::vector<double> counts_, sums_;
    double unit_ = 1;
    std::array<bool, channels> has_earned_{};
    std::uint64_t windows_ = 0;
    /// By a hash of the lookbehind.
    std::unordered_map<std::uint64_t, std::vector<Row>> index_;
};

}  // namespace meps::experts
