#include "meps/experts/balanced_batch.hpp"

namespace meps::experts {

void BalancedBatch::draw(const Buffer& buffer, std::size_t clusters, std::size_t size,
                         Random& random) {
    groups_.assign(clusters, {});
    for (std::size_t i = 0; i < buffer.points(); ++i)
        groups_[buffer.cluster(i)].size += buffer.copies(i);
    std::uint32_t start = 0;
    for (Group& group : groups_) start = (group.start = start) + group.size;
    members_.resize(buffer.inputs());
    tally_.resize(buffer.points());
    for (std::uint32_t i = 0; i < buffer.points(); ++i) {
        Group& group = groups_[buffer.cluster(i)];
        std::uint32_t* next = members_.data() + group.start + group.drawn;
        // Most points that are no symbols occur once, and a fill is slow to start.
        if (buffer.copies(i) == 1) {
            *next = i;
        } else {
            std::fill_n(next, buffer.copies(i), i);
        }
        group.drawn += buffer.copies(i);
    }
    if (size < buffer.inputs()) choose(size, random);
}

void BalancedBatch::choose(std::size_t size, Random& random) {
    open_.clear();
    for (std::uint32_t cluster = 0; cluster < groups_.size(); ++cluster) {
        groups_[cluster].drawn = 0;
        if (groups_[cluster].size > 0) open_.push_back(cluster);
    }
    // A uniform cluster and then a uniform member have the weight 1 / n. Repeats are rejected.
    while (size > 0) {
        std::uint32_t& cluster = open_[random.below(open_.size())];
        Group& group = groups_[cluster];
        const std::uint64_t member = random.below(group.size);
        if (member < group.drawn) continue;
        std::swap(members_[group.start + member], members_[group.start + group.drawn]);
        --size;
        if (++group.drawn == group.size) {
            cluster = open_.back();
            open_.pop_back();
        }
    }
}

const std::vector<Weighted>& BalancedBatch::points(std::size_t cluster, const Buffer& buffer) {
    const std::uint32_t *first = members_.data() + groups_[cluster].start,
                        *last = first + drawn(cluster);
    for (const std::uint32_t* i = first; i != last; ++i) ++tally_[*i];
    points_.clear();
    for (const std::uint32_t* i = first; i != last; ++i)
        if (tally_[*i] > 0)
            points_.push_back({buffer.point(*i), static_cast<float>(std::exchange(tally_[*i], 0))});
    return points_;
}

}  // namespace meps::experts
