#include "meps/experts/buffer.hpp"

namespace meps::experts {

void reset_bounds(Points& bounds, std::size_t row) {
    std::fill_n(bounds[row], bounds.stride(), std::numeric_limits<float>::infinity());
    std::fill_n(bounds[row], bounds.width(), 0.0f);
}

void Buffer::store(const float* point, Match match, const float* bounds) {
    if (size() < capacity_) {
        // Untouched pages cost nothing, whereas growing would copy a large ring.
        points_.reserve(capacity_);
        points_.resize(next_ + 1);
        bounds_.resize(next_ + 1);
        standings_.resize(next_ + 1);
    }
    std::copy_n(point, points_.stride(), points_[next_]);
    std::copy_n(bounds, bounds_.stride(), bounds_[next_]);
    standings_[next_] = {match, at_most(match.error), false};
    next_ = (next_ + 1) % capacity_;
}

void Buffer::reassign(const Points& centres, Team& team) {
    constexpr std::size_t stretch = 32;
    team.for_each((size() + stretch - 1) / stretch, [&](std::size_t part) {
        for (std::size_t i = part * stretch; i < std::min((part + 1) * stretch, size()); ++i) {
            if (!standings_[i].in_doubt) continue;
            const Match match = nearest(centres, points_[i], cluster(i), bounds_[i]);
            standings_[i] = {match, at_most(match.error), false};
        }
    });
}

double Buffer::error(std::size_t i, const Points& centres) {
    Standing& standing = standings_[i];
    if (standing.match.error == unknown) {
        standing.match.error = squared_distance(points_[i], centres[cluster(i)], points_.stride());
        standing.reach = at_most(standing.match.error);
    }
    return standing.match.error;
}

void Buffer::follow(const float* moves) {
    for (std::size_t i = 0; i < size(); ++i) {
        Standing& standing = standings_[i];
        if (const float move = moves[cluster(i)]; move > 0) {
            standing.reach = (standing.reach + move) * (1 + 0x1p-21f);
            standing.match.error = unknown;
        }
        standing.in_doubt = !(loosen(bounds_[i], moves, bounds_.stride()) > standing.reach);
    }
}

void Buffer::exchange(Archive& archive) {
    const std::size_t count = archive.count("buffer_sizes", size(), capacity_);
    next_ = archive.count("buffer_next", next_, capacity_ - 1);
    if (count < capacity_ && next_ != count) refuse("a buffer that is not full has a gap");
    points_.exchange(archive, "buffers", count);
    if (!archive.restores()) return;
    bounds_.resize(count);
    for (std::size_t i = 0; i < count; ++i) reset_bounds(bounds_, i);
    standings_.assign(count, {});
}

void Batch::choose(std::size_t size, Random& random) {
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

}  // namespace meps::experts
