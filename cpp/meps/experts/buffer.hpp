// The latest inputs of a Spatial Pooler, each with its nearest centre.
#pragma once

#include "meps/experts/search.hpp"
#include "meps/experts/team.hpp"

namespace meps::experts {

/// Forgets all that a row of bounds says.
void reset_bounds(Points& bounds, std::size_t row);

/// A ring of points. Each keeps bounds on its distances, so that a reassignment measures only what
/// the centres' moves have put in doubt. The bounds never change a result, and are not saved.
class Buffer {
  public:
    Buffer(std::size_t width, std::size_t clusters, std::size_t capacity)
        : capacity_(capacity), points_(width), bounds_(clusters) {}

    std::size_t size() const { return points_.size(); }
    const float* point(std::size_t i) const { return points_[i]; }
    /// True after `reassign`.
    Cluster cluster(std::size_t i) const { return standings_[i].match.cluster; }

    /// Replaces the oldest point once the ring is full. `bounds` are as `nearest` left them.
    void store(const float* point, Match match, const float* bounds);
    void reassign(const Points& centres, Team& team);
    /// The squared distance to its centre. Call it after `reassign`.
    double error(std::size_t i, const Points& centres);
    /// Takes note that each centre has moved by at most so far.
    void follow(const float* moves);

    void exchange(Archive& archive);

  private:
    static constexpr double unknown = -1;

    struct Standing {
        Match match{0, unknown};
        /// An upper bound on the distance to its centre.
        float reach = 0;
        bool in_doubt = true;
    };

    std::size_t capacity_, next_ = 0;
    Points points_, bounds_;
    std::vector<Standing> standings_;
};

/// Draws points without replacement, with weights that give each cluster the same total.
class Batch {
  public:
    /// `cluster_of(i)` is below `clusters` for each i below `points`, and `size` is at most
    /// `points`.
    template <class ClusterOf>
    void draw(std::size_t points, std::size_t clusters, const ClusterOf& cluster_of,
              std::size_t size, Random& random) {
        groups_.assign(clusters, {});
        for (std::size_t i = 0; i < points; ++i) ++groups_[cluster_of(i)].size;
        std::uint32_t start = 0;
        for (Group& group : groups_) start = (group.start = start) + group.size;
        members_.resize(points);
        for (std::uint32_t i = 0; i < points; ++i) {
            Group& group = groups_[cluster_of(i)];
            members_[group.start + group.drawn++] = i;
        }
        if (size < points) choose(size, random);
    }

    /// How many of a cluster's points were drawn.
    std::size_t drawn(std::size_t cluster) const { return groups_[cluster].drawn; }
    /// Its points, the drawn ones first.
    const std::uint32_t* members(std::size_t cluster) const {
        return members_.data() + groups_[cluster].start;
    }

  private:
    struct Group {
        std::uint32_t start = 0, size = 0, drawn = 0;
    };

    void choose(std::size_t size, Random& random);

    std::vector<Group> groups_;
    std::vector<std::uint32_t> members_, open_;
};

}  // namespace meps::experts
