#include "meps/experts/buffer.hpp"

#include <cstring>
#include <string_view>

namespace meps::experts {

void reset_bounds(Points& bounds, std::size_t row) {
    std::fill_n(bounds[row], bounds.stride(), std::numeric_limits<float>::infinity());
    std::fill_n(bounds[row], bounds.width(), 0.0f);
}

std::size_t Buffer::hash(const float* input) const {
    return std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(input), points_.width() * sizeof(float)});
}

std::optional<std::uint32_t> Buffer::find(const float* input, std::size_t hash) const {
    for (auto [each, end] = by_hash_.equal_range(hash); each != end; ++each)
        if (std::memcmp(points_[each->second], input, points_.width() * sizeof(float)) == 0)
            return each->second;
    return std::nullopt;
}

void Buffer::store(const float* input, std::size_t hash, Match match, const float* bounds) {
    if (inputs() == capacity_) release(ring_[next_]);
    const auto found = find(input, hash);
    const std::uint32_t i = found ? *found : add(input, hash);
    std::copy_n(bounds, bounds_.stride(), bounds_[i]);
    standings_[i].settle(match);
    ++standings_[i].copies;
    ring_.resize(std::max(inputs(), next_ + 1));
    ring_[next_] = i;
    next_ = next_ + 1 == capacity_ ? 0 : next_ + 1;
}

std::uint32_t Buffer::add(const float* input, std::size_t hash) {
    auto i = static_cast<std::uint32_t>(points());
    if (vacant_.empty()) {
        // Untouched pages cost nothing, whereas growing would copy a large ring.
        points_.reserve(capacity_);
        points_.resize(i + 1);
        bounds_.resize(i + 1);
        standings_.resize(i + 1);
    } else {
        std::pop_heap(vacant_.begin(), vacant_.end(), std::greater{});
        i = vacant_.back();
        vacant_.pop_back();
    }
    std::copy_n(input, points_.stride(), points_[i]);
    by_hash_.emplace(standings_[i].hash = hash, i);
    return i;
}

void Buffer::release(std::uint32_t i) {
    if (--standings_[i].copies > 0) return;
    auto entry = by_hash_.equal_range(standings_[i].hash).first;
    while (entry->second != i) ++entry;
    by_hash_.erase(entry);
    vacant_.push_back(i);
    std::push_heap(vacant_.begin(), vacant_.end(), std::greater{});
}

void Buffer::reassign(const Points& centres, ThreadPool& pool) {
    constexpr std::size_t stretch = 32;
    pool.for_each((points() + stretch - 1) / stretch, [&](std::size_t part) {
        // Listed first, so that their points are on the way from memory before they are needed.
        std::size_t doubtful[stretch], count = 0;
        for (std::size_t i = part * stretch; i < std::min((part + 1) * stretch, points()); ++i) {
            doubtful[count] = i;
            count += standings_[i].in_doubt & (copies(i) > 0);
        }
        const std::size_t fetched = std::min(points_.stride(), 4 * Points::line);
        for (std::size_t k = 0; k < count; ++k)
            for (std::size_t at = 0; at < fetched; at += Points::line)
                __builtin_prefetch(points_[doubtful[k]] + at);
        for (std::size_t k = 0; k < count; ++k) {
            const std::size_t i = doubtful[k];
            standings_[i].settle(nearest(centres, points_[i], cluster(i), bounds_[i]));
        }
    });
}

double Buffer::error(std::size_t i, const Points& centres) {
    Standing& standing = standings_[i];
    if (standing.match.error == unknown)
        standing.settle(
            {cluster(i), squared_distance(points_[i], centres[cluster(i)], points_.stride())});
    return standing.match.error;
}

void Buffer::follow(const float* moves) {
    for (std::size_t i = 0; i < points(); ++i) {
        Standing& standing = standings_[i];
        if (standing.copies == 0) continue;
        if (const float move = moves[cluster(i)]; move > 0) {
            standing.reach = (standing.reach + move) * (1 + 0x1p-21f);
            standing.match.error = unknown;
        }
        standing.in_doubt = !(loosen(bounds_[i], moves, bounds_.stride()) > standing.reach);
    }
}

void Buffer::exchange(Archive& archive) {
    const std::size_t size = archive.count("buffer_sizes", inputs(), capacity_);
    next_ = archive.count("buffer_next", next_, capacity_ - 1);
    if (size < capacity_ && next_ != size) refuse("a buffer that is not full has a gap");
    const std::size_t count = archive.count("point_counts", points(), size);
    if (count == 0 && size > 0) refuse("a buffer has inputs, but no points");
    points_.exchange(archive, "points", count);
    std::vector<std::int32_t> numbers(ring_.begin(), ring_.end());
    archive.vector("buffers", numbers, size, {0, static_cast<std::int32_t>(count) - 1});
    if (!archive.restores()) return;

    ring_.assign(numbers.begin(), numbers.end());
    bounds_.resize(count);
    standings_.resize(count);
    for (const std::uint32_t i : ring_) ++standings_[i].copies;
    for (std::uint32_t i = 0; i < count; ++i) {
        reset_bounds(bounds_, i);
        standings_[i].hash = hash(points_[i]);
        if (copies(i) == 0) {
            vacant_.push_back(i);
        } else if (find(points_[i], standings_[i].hash)) {
            refuse("a buffer holds a point twice");
        } else {
            by_hash_.emplace(standings_[i].hash, i);
        }
    }
}

}  // namespace meps::experts
