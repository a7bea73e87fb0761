#include "meps/thought/thought_graph.hpp"

#include <algorithm>

#include "meps/thought/batch.hpp"

namespace meps::thought {
namespace {

/// A tree is cut back to its roots once it has grown by this many numbers, to stay in the cache.
constexpr std::size_t most_grown = std::size_t{1} << 20;

}  // namespace

ThoughtGraph::ThoughtGraph(const Sizes& sizes, Nodes nodes, std::vector<Node> children)
    : sizes_(sizes), nodes_(std::move(nodes)), children_(std::move(children)) {
    check();
    given_ = size();
    thought_actions_ = children_.size() / given_;
    if (children_.size() % given_ != 0) refuse("every node needs as many children");
    for (const Node child : children_)
        if (child >= given_) refuse("there is no node ", child);
}

ThoughtGraph::ThoughtGraph(const Sizes& sizes, Nodes nodes, Transformer transformer,
                           std::vector<float> state_tokens, std::vector<float> action_tokens)
    : ThoughtGraph(sizes, std::move(nodes), {}) {
    const std::size_t width = transformer.width();
    if (width > sizes.active || state_tokens.size() != states() * width ||
        action_tokens.size() % width != 0)
        refuse("the tokens do not fit the transformer");
    thought_actions_ = action_tokens.size() / width;
    children_.assign(given_ * thought_actions_, unknown);
    transformer_ = std::move(transformer);
    state_tokens_ = std::move(state_tokens);
    action_tokens_ = std::move(action_tokens);
    thought_.resize(width);
}

void ThoughtGraph::check() const {
    if (sizes_.active == 0 || nodes_.roots.empty() || nodes_.indices.size() % sizes_.active != 0 ||
        nodes_.values.size() != nodes_.indices.size())
        refuse("the features do not fit the nodes");
    for (Node node = 0; node < size(); ++node) check_input(sizes_, input(node));
    for (const Node root : nodes_.roots)
        if (root >= size()) refuse("there is no node ", root);
}

Node ThoughtGraph::grow(Node node, std::uint32_t state, std::uint32_t action) {
    const std::size_t width = thought_.size(), active = sizes_.active;
    const double* old = input(node).values + active - width;
    std::transform(old, old + width, thought_.begin(), [](double x) { return float(x); });
    const float* thought = transformer_->next_thought(
        &state_tokens_[state * width], thought_.data(), &action_tokens_[action * width]);

    std::size_t grown = size();
    if ((grown - given_) * (active + thought_actions_) >= most_grown) {
        grown = given_;
        children_.assign(given_ * thought_actions_, unknown);
    } else {
        children_[node * thought_actions_ + action] = static_cast<Node>(grown);
    }
    children_.resize((grown + 1) * thought_actions_, unknown);
    nodes_.indices.resize((grown + 1) * active);
    nodes_.values.resize((grown + 1) * active);
    const Input start = input(root(state));
    std::copy_n(start.indices, active, &nodes_.indices[grown * active]);
    double* rest = std::copy_n(start.values, active - width, &nodes_.values[grown * active]);
    std::copy_n(thought, width, rest);
    return static_cast<Node>(grown);
}

}  // namespace meps::thought
