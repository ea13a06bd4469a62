// The topology as a drawing. Nothing in it is animated, since the browser may share its cores.

import dagre from "./vendor/dagre.js";
import { html, level } from "./parts.js";
import { focus } from "./store.js";
import { clipped, percent, rate } from "./words.js";

const NODE = { width: 168, height: 92 };
const LABEL = { width: 72, height: 46 };
const NARROW = 720;
/** Below this the text is too small, and the drawing scrolls instead. */
const LEAST_SCALE = 0.68;

let known = {};

/** Nodes are named by their positions, so that users' names are only ever text. */
function layOut(components, direction) {
  const edges = components.flatMap((reader, to) =>
    reader.inputs.map((input, at) => ({ from: components.findIndex(({ id }) => id === input.component), to, at })),
  );
  const shape = JSON.stringify([components.length, edges, direction]);
  if (known.shape !== shape) {
    const graph = new dagre.graphlib.Graph({ multigraph: true });
    graph.setGraph({ rankdir: direction, nodesep: 26, ranksep: 46, edgesep: 12, marginx: 12, marginy: 16 });
    components.forEach((_, at) => graph.setNode(`${at}`, { ...NODE }));
    for (const edge of edges)
      graph.setEdge(`${edge.from}`, `${edge.to}`, { ...LABEL, labelpos: "c", ...edge }, `${edge.at}`);
    dagre.layout(graph);
    known = { shape, graph };
  }
  return known.graph;
}

/** A curve through the points, which leaves and reaches each along the flow. */
function curve(points, isDown) {
  const steps = points.slice(1).map((to, at) => {
    const from = points[at];
    const [x, y] = [(from.x + to.x) / 2, (from.y + to.y) / 2];
    return isDown ? `C${from.x},${y} ${to.x},${y} ${to.x},${to.y}` : `C${x},${from.y} ${x},${to.y} ${to.x},${to.y}`;
  });
  return `M${points[0].x},${points[0].y} ${steps.join(" ")}`;
}

/** The middle of the side of a node that faces `towards`. */
function port(node, towards, isDown) {
  return isDown
    ? { x: node.x, y: node.y + (Math.sign(towards.y - node.y) * NODE.height) / 2 }
    : { x: node.x + (Math.sign(towards.x - node.x) * NODE.width) / 2, y: node.y };
}

const Gauge = ({ x, y, width, share, tone }) => html`
  <rect class="track" x=${x} y=${y} width=${width} height="5" rx="2.5" />
  <rect
    class="fill ${tone}"
    x=${x}
    y=${y}
    width=${share > 0.005 ? Math.max(5, width * share) : 0}
    height="5"
    rx="2.5"
  />
`;

function Wire({ graph, edge, input, isDown }) {
  const [from, to] = [graph.node(`${edge.from}`), graph.node(`${edge.to}`)];
  const axis = isDown ? "y" : "x";
  // It runs straight through its label, and bends only before and after.
  const reach = Math.sign(to[axis] - from[axis]) * (isDown ? 24 : 30);
  const through = (point) =>
    point[axis] === edge[axis] ? [-reach, reach].map((step) => ({ ...point, [axis]: point[axis] + step })) : point;
  const inner = edge.points.slice(1, -1).flatMap(through);
  const points = from === to ? edge.points : [port(from, inner[0], isDown), ...inner, port(to, inner.at(-1), isDown)];
  const tone = input.rate > 0 || input.fill > 0 ? level(input.fill) : "quiet";
  return html`<path class="wire ${tone}" d=${curve(points, isDown)} marker-end="url(#arrow-${tone})" />`;
}

function WireLabel({ edge, input }) {
  const grouping = input.key.length ? `${input.grouping}(${input.key.join(", ")})` : input.grouping;
  const name = input.stream === "default" ? input.grouping : input.stream;
  return html`
    <g class="label" transform="translate(${edge.x},${edge.y})">
      <title>${`${input.stream}, ${grouping}: ${rate(input.rate)}, rings ${percent(input.fill)} full`}</title>
      <rect class="plate" x="-29" y="-22" width="58" height="44" />
      <text y="-7" class="figure">${rate(input.rate)}</text>
      <${Gauge} x="-28" y="-2.5" width=${56} share=${input.fill} tone=${level(input.fill)} />
      <text y="16" class="note">${clipped(name, 12)}</text>
    </g>
  `;
}

function Node({ place, component, isNamed, isChosen }) {
  const { id, role, pace, tasks, lastError } = component;
  const choose = () => focus({ component: id });
  const held = pace.heldBack >= 0.1 && `${percent(pace.heldBack)} held`;
  return html`
    <g
      class="node ${role} ${isNamed ? "named" : ""} ${isChosen ? "chosen" : ""}"
      transform="translate(${place.x - NODE.width / 2},${place.y - NODE.height / 2})"
      role="button"
      tabindex="0"
      onClick=${choose}
      onKeyDown=${({ key }) => key === "Enter" && choose()}
    >
      <title>${id}</title>
      <rect class="box" ...${NODE} rx=${role === "spout" ? 22 : 10} />
      <text x="14" y="24" class="name">${clipped(id, tasks.length > 1 ? 13 : 16)}</text>
      <text x="154" y="24" class="note end">${tasks.length > 1 && `×${tasks.length}`}</text>
      <text x="14" y="48" class="figure">${rate(role === "spout" ? pace.emitted : pace.executed)}</text>
      <text x="154" y="48" class="note end ${lastError ? "bad" : ""}">${lastError ? "errors" : role}</text>
      <${Gauge} x="14" y="57" width=${140} share=${pace.busy} tone=${level(pace.busy)} />
      <text x="14" y="78" class="note">${percent(pace.busy)} busy</text>
      <text x="154" y="78" class="note end">${held}</text>
      ${isNamed && html`<g class="flag"><rect x="-6" y="-10" width="82" height="18" rx="9" /><text x="35" y="2.5">BOTTLENECK</text></g>`}
    </g>
  `;
}

export function Graph({ picture, components, chosen }) {
  const isDown = innerWidth < NARROW;
  const graph = layOut(components, isDown ? "TB" : "LR");
  const { width, height } = graph.graph();
  const wires = graph.edges().map((name) => {
    const edge = graph.edge(name);
    return { graph, edge, isDown, input: components[edge.to].inputs[edge.at] };
  });
  return html`
    <section class="card graph" aria-label="graph">
      <div class="scroll">
        <svg
          viewBox="0 0 ${width} ${height}"
          style=${{ maxWidth: `${width * (isDown ? 1 : 1.1)}px`, minWidth: `${width * LEAST_SCALE}px` }}
        >
          <defs>
            ${["quiet", "low", "raised", "high"].map(
              (tone) => html`
                <marker
                  id="arrow-${tone}"
                  class=${tone}
                  viewBox="0 0 8 8"
                  refX="7.5"
                  refY="4"
                  markerWidth="4.5"
                  markerHeight="4.5"
                  orient="auto"
                >
                  <path d="M0,0 8,4 0,8z" />
                </marker>
              `,
            )}
          </defs>
          ${wires.map((wire) => html`<${Wire} ...${wire} />`)} ${wires.map((wire) => html`<${WireLabel} ...${wire} />`)}
          ${components.map(
            (component, at) => html`
              <${Node}
                place=${graph.node(`${at}`)}
                component=${component}
                isNamed=${component.id === picture.verdict.bottleneck}
                isChosen=${component === chosen}
              />
            `,
          )}
        </svg>
      </div>
      <small>The bar on a link is how full its rings are. Choose a component to see it below.</small>
    </section>
  `;
}
