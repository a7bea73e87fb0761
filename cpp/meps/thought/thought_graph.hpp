// The pairs of environment state and thought state that an agent can reach.
#pragma once

#include <optional>

#include "meps/thought/linear.hpp"
#include "meps/thought/transformer.hpp"

namespace meps::thought {

using Node = std::uint32_t;

/// A node is one such pair, with its features. Thought actions lead from node to node.
class ThoughtGraph {
  public:
    struct Nodes {
        /// By node and active feature.
        std::vector<std::uint32_t> indices;
        std::vector<double> values;
        /// By environment state: its node at the initial thought.
        std::vector<Node> roots;
    };

    /// A whole graph. `children` is by node and thought action, and empty if there are none.
    ThoughtGraph(const Sizes& sizes, Nodes nodes, std::vector<Node> children);

    /// A tree that grows as it is walked, since a transformer's thoughts never end. A thought is
    /// the last features of its node. Tokens are by environment state, and by thought action.
    ThoughtGraph(const Sizes& sizes, Nodes nodes, Transformer transformer,
                 std::vector<float> state_tokens, std::vector<float> action_tokens);

    const Sizes& sizes() const { return sizes_; }
    std::size_t states() const { return nodes_.roots.size(); }
    std::size_t thought_actions() const { return thought_actions_; }

    Node root(std::uint32_t state) const { return nodes_.roots[state]; }

    /// It holds until the next call of child().
    Input input(Node node) const {
        return {&nodes_.indices[node * sizes_.active], &nodes_.values[node * sizes_.active]};
    }

    /// May renumber every node that is no root.
    Node child(Node node, std::uint32_t state, std::uint32_t action) {
        const Node known = children_[node * thought_actions_ + action];
        return known != unknown ? known : grow(node, state, action);
    }

  private:
    static constexpr Node unknown = ~Node{0};

    std::size_t size() const { return nodes_.indices.size() / sizes_.active; }
    void check() const;
    Node grow(Node node, std::uint32_t state, std::uint32_t action);

    Sizes sizes_;
    Nodes nodes_;
    std::size_t given_, thought_actions_;
    std::vector<Node> children_;
    std::optional<Transformer> transformer_;
    std::vector<float> state_tokens_, action_tokens_, thought_;
};

}  // namespace meps::thought
