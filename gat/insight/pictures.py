"""Three pictures of a trained model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gat.data.graph import Graph
from gat.drawing import BLUE, GREY, ORANGE, house_style, panels, save
from gat.insight.inference import Attention

MAX_NEIGHBOURS = 30
MAX_TSNE_NODES = 4000
COLOURS = 10
_BESIDE = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
_BELOW = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 2}


@house_style()
def neighbourhood(graph: Graph, attention: Attention, centre: int, stem: Path) -> None:
    """The node's edges, as thick as their mean attention, and the same weights head by head."""
    edges = np.flatnonzero(attention.targets == centre)
    shown = edges[np.argsort(-attention.weights[edges].mean(axis=1), kind="stable")[:MAX_NEIGHBOURS]]
    sources, weights, ids = attention.sources[shown], attention.weights[shown], graph.ids
    figure, ((star, grid),) = panels(2, height=4.2, width=4.6)

    others, means = sources[sources != centre], weights[sources != centre].mean(axis=1)
    angles = np.linspace(0, 2 * np.pi, len(others), endpoint=False)
    points = np.column_stack([np.sin(angles), np.cos(angles)])
    for (x, y), source, mean in zip(points, others, means, strict=True):
        star.plot([0, x], [0, y], color=GREY, lw=5 * mean / max(means.max(), 1e-9), zorder=1)
        star.text(
            1.36 * x, 1.27 * y, f"{ids[source][:14]}\n{mean:.3f}", ha="center", va="center", fontsize=7.5
        )
    _scatter_by_class(star, graph, np.append(others, centre), np.vstack([points, [0, 0]]), 150, _BELOW)
    star.set(
        title=f"Node {ids[centre][:14]} in layer 1, mean of the heads",
        xlim=(-1.7, 1.7),
        ylim=(-1.45, 1.45),
        aspect=1,
    )
    star.axis("off")

    if len(edges):
        ratios = weights * len(edges)
        reach = max(np.abs(ratios - 1).max(), 1e-3)
        image = grid.imshow(ratios, cmap="RdBu_r", vmin=1 - reach, vmax=1 + reach, aspect="auto")
        figure.colorbar(image, label=f"attention as a multiple of uniform (1/{len(edges)})")
    grid.set_yticks(
        range(len(sources)), ["itself" if source == centre else ids[source][:14] for source in sources]
    )
    grid.set_xticks(range(weights.shape[1]), range(1, weights.shape[1] + 1))
    grid.set(
        xlabel="head",
        title="Head by head"
        if len(shown) == len(edges)
        else f"The strongest {len(shown)} of {len(edges)} edges",
    )
    save(figure, stem, ("png",))


@house_style()
def entropy(layers: Sequence[np.ndarray], stem: Path) -> None:
    figure, (row,) = panels(len(layers), height=2.9, width=4.0)
    for number, (axes, values) in enumerate(zip(row, layers, strict=True), start=1):
        axes.hist(
            values.clip(0, 1).ravel(),
            bins=40,
            range=(min(values.min(initial=1), 0.95), 1),
            log=bool(values.size),
            color=BLUE,
        )
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_minor_formatter("")
        axes.axvline(1, color=ORANGE, label="uniform attention")
        axes.set(
            title=f"Layer {number}",
            xlabel="entropy as a share of uniform attention's",
            ylabel="nodes × heads",
        )
    row[0].legend(frameon=False, loc="upper left")
    save(figure, stem, ("png",))


@house_style()
def tsne(graph: Graph, nodes: np.ndarray, features: np.ndarray, attention: Attention, stem: Path) -> None:
    """As the paper's Figure 2: edges are as thick as the attention in both directions, over all heads."""
    from matplotlib.collections import LineCollection
    from sklearn.manifold import TSNE

    chosen = np.sort(np.random.default_rng(0).permutation(len(nodes))[:MAX_TSNE_NODES])
    position = np.full((graph.num_nodes, 2), np.nan)
    if len(chosen) > 2 and np.ptp(features[chosen], axis=0).any():
        embedding = TSNE(
            perplexity=min(30, (len(chosen) - 1) / 3),
            init="pca" if features.shape[1] > 1 else "random",
            random_state=0,
        )
        position[nodes[chosen]] = embedding.fit_transform(features[chosen])

    pairs, pair_of_edge = np.unique(
        np.sort([attention.sources, attention.targets], axis=0), axis=1, return_inverse=True
    )
    strength = np.bincount(pair_of_edge.ravel(), attention.weights.mean(axis=1))
    drawn = (pairs[0] != pairs[1]) & np.isfinite(position[pairs]).all(axis=(0, 2))
    figure, ((axes,),) = panels(1, height=5.2, width=6.4)
    axes.add_collection(
        LineCollection(
            list(position[pairs.T[drawn]]),
            linewidths=0.6 * strength[drawn],
            colors=GREY,
            alpha=0.35,
            zorder=1,
        )
    )
    size = 7 if len(chosen) > 300 else 40
    _scatter_by_class(axes, graph, nodes[chosen], position[nodes[chosen]], size, _BESIDE)
    sample = f", {len(chosen):,} of {len(nodes):,} nodes" if len(chosen) < len(nodes) else ""
    axes.set_title(f"t-SNE of the first layer's output on {graph.name}{sample}")
    axes.axis("off")
    save(figure, stem, ("png",))


def _scatter_by_class(
    axes: Any, graph: Graph, nodes: np.ndarray, points: np.ndarray, size: float, legend_at: dict[str, Any]
) -> None:
    by_class = not graph.multilabel and 0 < len(graph.class_names) <= COLOURS
    labels = graph.labels[nodes] if by_class else np.full(len(nodes), -1)
    handles, names = [], []
    for label in np.unique(labels):
        handles.append(
            axes.scatter(
                *points[labels == label].T, s=size, lw=0, zorder=2, color=f"C{label}" if label >= 0 else "0.3"
            )
        )
        names.append(graph.class_names[label] if label >= 0 else "unlabelled")
    if by_class:
        axes.legend(
            handles, names, title="true class", frameon=False, markerscale=(40 / size) ** 0.5, **legend_at
        )
