#include "meps/experts/sequence_table.hpp"

#include <numeric>

namespace meps::experts {
namespace {

constexpr std::uint64_t forgetting_period = 100;
constexpr double largest_unit = 1e30, least_count = 1e-100;

}  // namespace

SequenceTable::SequenceTable(const Settings& settings, std::size_t context_width)
    : settings_(settings),
      length_(settings.length()),
      context_width_(context_width),
      contexts_at_(settings.lookahead * channels + 1),
      width_(contexts_at_ + length_ * context_width) {}

std::uint64_t SequenceTable::key(const Cluster* sequence) const {
    std::uint64_t hash = 0;
    for (std::size_t d = 0; d < settings_.lookbehind; ++d)
        hash = (hash + static_cast<std::uint32_t>(sequence[d])) * 0x9e3779b97f4a7c15;
    return hash;
}

void SequenceTable::index(Row row) {
    std::vector<Row>& rows = index_[key(clusters(row))];
    rows.insert(std::lower_bound(rows.begin(), rows.end(), row), row);
}

SequenceTable::Row SequenceTable::find_or_insert(const Cluster* sequence) {
    if (const auto found = index_.find(key(sequence)); found != index_.end())
        for (const Row row : found->second)
            if (std::equal(sequence, sequence + length_, clusters(row))) return row;

    auto row = static_cast<Row>(size());
    if (size() < settings_.sequences) {
        sums_.resize(sums_.size() + width_);
        clusters_.resize(clusters_.size() + length_);
        counts_.push_back(0);
    } else {
        row = static_cast<Row>(std::min_element(counts_.begin(), counts_.end()) - counts_.begin());
        const auto listed = index_.find(key(clusters(row)));
        std::vector<Row>& rows = listed->second;
        rows.erase(std::lower_bound(rows.begin(), rows.end(), row));
        if (rows.empty()) index_.erase(listed);
        counts_[row] = 0;
        std::fill_n(&sums_[row * width_], width_, 0.0);
    }
    std::copy_n(sequence, length_, &clusters_[row * length_]);
    index(row);
    return row;
}

void SequenceTable::learn(const Event* window) {
    Cluster sequence[2 * max_look];
    for (std::size_t d = 0; d < length_; ++d) sequence[d] = window[d].cluster;
    const Row row = find_or_insert(sequence);
    const double unit = unit_;
    counts_[row] += unit;

    double* sum = &sums_[row * width_];
    for (std::size_t d = settings_.lookbehind; d < length_; ++d)
        for (std::size_t channel = 0; channel < channels; ++channel)
            has_earned_[channel] |= (*sum++ += unit * window[d].earned[channel]) > 0;
    *sum++ += unit * window[settings_.lookbehind].demonstrated;
    for (std::size_t d = 0; d < length_; ++d)
        for (const double element : window[d].context) *sum++ += unit * element;
    if (++windows_ % forgetting_period == 0) forget();
}

void SequenceTable::forget() {
    const double total = std::accumulate(counts_.begin(), counts_.end(), 0.0);
    unit_ = std::max(unit_, total / settings_.count_limit);
    if (unit_ < largest_unit) return;
    for (Row row = 0; row < size(); ++row) {
        // A row that is never seen again must not fade to 0, or its means would be lost.
        const double factor = std::max(1 / unit_, least_count / counts_[row]);
        counts_[row] *= factor;
        for (std::size_t i = 0; i < width_; ++i) sums_[row * width_ + i] *= factor;
    }
    unit_ = 1;
}

void SequenceTable::best_matches(const Cluster* recent, std::vector<Row>& rows) const {
    const std::size_t present = settings_.lookbehind - 1;
    rows.clear();
    if (const auto found = index_.find(key(recent)); found != index_.end())
        for (const Row row : found->second)
            if (std::equal(recent, recent + present + 1, clusters(row))) rows.push_back(row);
    if (!rows.empty()) return;

    unsigned least = std::numeric_limits<unsigned>::max();
    for (Row row = 0; row < size(); ++row) {
        const Cluster* sequence = clusters(row);
        unsigned cost = 3 * (sequence[present] != recent[present]);
        for (std::size_t d = 0; d < present; ++d) cost += 2 * (sequence[d] != recent[d]);
        if (cost > least) continue;
        if (cost < least) rows.clear();
        least = cost;
        rows.push_back(row);
    }
}

void SequenceTable::exchange(Archive& archive) {
    const std::size_t rows = archive.count("table_sizes", size(), settings_.sequences);
    const auto last = static_cast<Cluster>(settings_.clusters - 1);
    archive.vector("sequences", clusters_, rows * length_, {none, last});
    archive.vector("counts", counts_, rows, {least_count / 2, 1e50});
    archive.vector("sums", sums_, rows * width_, {0, 1e180});
    archive.number("units", unit_, {1, largest_unit});
    archive.number("windows", windows_);
    if (!archive.restores()) return;
    index_.clear();
    for (Row row = 0; row < rows; ++row) {
        if (clusters(row)[settings_.lookbehind] == none) refuse("a sequence has no next cluster");
        index(row);
        for (std::size_t i = 0; i + 1 < contexts_at_; ++i)
            has_earned_[i % channels] |= sums(row)[i] > 0;
    }
}

}  // namespace meps::experts
