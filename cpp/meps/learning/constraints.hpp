// The hyperedges that a user has forbidden, or whose h-values they have pinned.
#pragma once

#include <map>
#include <set>

#include "meps/graph/edges.hpp"

namespace meps {

/// Only a record. The sampler avoids what is forbidden, and learning restores what is pinned.
class Constraints {
  public:
    /// A tail and a head.
    using Key = std::pair<Index, Index>;

    bool forbids() const { return !forbidden_.empty(); }
    bool forbids(Index tail, Index head) const {
        return forbids() && forbidden_.count({tail, head}) > 0;
    }
    /// The h-value of each pinned hyperedge.
    const std::map<Key, double>& pins() const { return pins_; }
    bool empty() const { return forbidden_.empty() && pins_.empty(); }

    void forbid(const Edge& edge) { forbidden_.insert(key(edge)); }
    void pin(const Edge& edge, double h) { pins_[key(edge)] = h; }
    void release(const Edge& edge) {
        forbidden_.erase(key(edge));
        pins_.erase(key(edge));
    }

    static Key key(const Edge& edge) { return {edge.tail, edge.head}; }

  private:
    std::set<Key> forbidden_;
    std::map<Key, double> pins_;
};

}  // namespace meps
