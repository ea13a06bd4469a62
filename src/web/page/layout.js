// Where the nodes and links of the graph go.

import dagre from "./vendor/dagre.js";

export const NODE = { width: 168, height: 92 };
const LABEL = { width: 72, height: 46 };
const RANK_GAP = 46;
/** A row begins this far before its first nodes, where the labels of their links end. */
const LEAD = RANK_GAP / 2;

let known = {};

/** Nodes are named by their positions, so that users' names are only ever text. */
export function layOut(components, direction) {
  const edges = components.flatMap((reader, to) =>
    reader.inputs.map(({ component, feedback }, at) => ({
      from: components.findIndex(({ id }) => id === component),
      to,
      at,
      feedback,
    })),
  );
  const shape = JSON.stringify([components.length, edges, direction]);
  if (known.shape !== shape) {
    const graph = new dagre.graphlib.Graph({ multigraph: true });
    graph.setGraph({ rankdir: direction, nodesep: 26, ranksep: RANK_GAP, edgesep: 12, marginx: LEAD, marginy: 16 });
    components.forEach((_, at) => graph.setNode(`${at}`, { ...NODE }));
    for (const edge of edges) {
      // Left to itself, dagre may turn some other link of a loop around.
      const [first, second] = edge.feedback ? [edge.to, edge.from] : [edge.from, edge.to];
      graph.setEdge(`${first}`, `${second}`, { ...LABEL, labelpos: "c", ...edge }, `${edge.to}/${edge.at}`);
    }
    dagre.layout(graph);
    known = { shape, graph };
  }
  return known.graph;
}

/** Cuts a drawing that runs from left to right into even rows, as few as fit in `room`. */
export function wrap(graph, room) {
  const lefts = graph.nodes().map((name) => Math.round(graph.node(name).x - NODE.width / 2 - LEAD));
  const cuts = [0, ...[...new Set(lefts)].toSorted((a, b) => a - b).slice(1)];
  for (let count = 1; ; count++) {
    const each = Math.ceil(cuts.length / count);
    const rows = cuts.flatMap((left, at) => (at % each ? [] : { left, right: cuts[at + each] ?? graph.graph().width }));
    if (each === 1 || rows.every(({ left, right }) => right - left <= room)) return rows;
  }
}
