// The topology as a drawing. Nothing in it is animated, since the browser may share its cores.

import { Component, createRef } from "./vendor/preact.js";
import { NODE, layOut, wrap } from "./layout.js";
import { html, level } from "./parts.js";
import { focus } from "./store.js";
import { amount, clipped, percent, rate } from "./words.js";

const NARROW = 720;
/** The widest that the page gets, and what its margins and the card's take of that. */
const PAGE = { width: 1560, margins: 96 };
/** Below this the text is too small, and the drawing wraps or scrolls instead. */
const LEAST_SCALE = 0.7;
/** How far from the middle of a node's side a feedback link meets it. */
const FEEDBACK_SHIFT = 28;

/** A curve through the points, which leaves and reaches each along the flow. */
function curve(points, isDown) {
  const steps = points.slice(1).map((to, at) => {
    const from = points[at];
    const [x, y] = [(from.x + to.x) / 2, (from.y + to.y) / 2];
    return isDown ? `C${from.x},${y} ${to.x},${y} ${to.x},${to.y}` : `C${x},${from.y} ${x},${to.y} ${to.x},${to.y}`;
  });
  return `M${points[0].x},${points[0].y} ${steps.join(" ")}`;
}

/** Where a link meets the side of a node that faces `towards`. */
function port(node, towards, { feedback }, isDown) {
  const [along, across, length] = isDown ? ["y", "x", NODE.height] : ["x", "y", NODE.width];
  const shift = feedback ? (Math.sign(towards[across] - node[across]) || 1) * FEEDBACK_SHIFT : 0;
  return {
    [along]: node[along] + (Math.sign(towards[along] - node[along]) * length) / 2,
    [across]: node[across] + shift,
  };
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

/** From a node out to the label beside it, and back. */
function selfLoop(node, label, isDown) {
  const [across, breadth] = isDown ? ["x", NODE.width] : ["y", NODE.height];
  const side = node[across] + (Math.sign(label[across] - node[across]) * breadth) / 2;
  const at = (step, out) => (isDown ? `${out},${node.y + step}` : `${node.x + step},${out}`);
  const [far, wide] = [side + (label[across] - side) * 1.4, FEEDBACK_SHIFT * 2];
  return `M${at(FEEDBACK_SHIFT, side)} C${at(wide, far)} ${at(-wide, far)} ${at(-FEEDBACK_SHIFT, side)}`;
}

function route(graph, edge, isDown) {
  const [from, to] = [graph.node(`${edge.from}`), graph.node(`${edge.to}`)];
  if (from === to) return selfLoop(from, edge, isDown);
  const axis = isDown ? "y" : "x";
  // It runs straight through its label, and bends only before and after.
  const reach = Math.sign(to[axis] - from[axis]) * (isDown ? 24 : 30);
  const through = (point) =>
    point[axis] === edge[axis] ? [-reach, reach].map((step) => ({ ...point, [axis]: point[axis] + step })) : point;
  const inner = (edge.feedback ? edge.points.toReversed() : edge.points).slice(1, -1).flatMap(through);
  return curve([port(from, inner[0], edge, isDown), ...inner, port(to, inner.at(-1), edge, isDown)], isDown);
}

function Wire({ graph, edge, input, flow, isDown }) {
  const tone = edge.feedback ? "feedback" : flow > 0 || input.fill > 0 ? level(input.fill) : "quiet";
  return html`<path class="wire ${tone}" d=${route(graph, edge, isDown)} marker-end="url(#arrow-${tone})" />`;
}

function WireLabel({ edge, input, flow, words }) {
  const grouping = input.key.length ? `${input.grouping}(${input.key.join(", ")})` : input.grouping;
  const name = edge.feedback ? "feedback" : input.stream === "default" ? input.grouping : input.stream;
  return html`
    <g class="label ${edge.feedback ? "feedback" : ""}" transform="translate(${edge.x},${edge.y})">
      <title>${`${input.stream}, ${grouping}: ${words(flow)}, rings ${percent(input.fill)} full`}</title>
      <rect class="plate" x="-29" y="-22" width="58" height="44" />
      <text y="-7" class="figure">${words(flow)}</text>
      <${Gauge} x="-28" y="-2.5" width=${56} share=${input.fill} tone=${level(input.fill)} />
      <text y="16" class="note">${clipped(name, 12)}</text>
    </g>
  `;
}

function Node({ place, component, verdict, isChosen, isOver }) {
  const { id, role, pace, tasks, lastError } = component;
  const [flows, words, busy] = isOver
    ? [component.windows.at(-1), amount, component.capacity]
    : [pace, rate, pace.busy];
  const flag = id === verdict.failing ? "FAILING" : id === verdict.bottleneck && "BOTTLENECK";
  const choose = () => focus({ component: id });
  const held = pace.heldBack >= 0.1 && `${percent(pace.heldBack)} held`;
  return html`
    <g
      class="node ${role} ${flag ? "named" : ""} ${id === verdict.failing ? "high" : "raised"} ${isChosen ? "chosen" : ""}"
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
      <text x="14" y="48" class="figure">${words(role === "spout" ? flows.emitted : flows.executed)}</text>
      <text x="154" y="48" class="note end ${lastError ? "bad" : ""}">${lastError ? "errors" : role}</text>
      <${Gauge} x="14" y="57" width=${140} share=${busy} tone=${level(busy)} />
      <text x="14" y="78" class="note">${percent(busy)} busy</text>
      <text x="154" y="78" class="note end">${held}</text>
      ${flag && html`<g class="flag"><rect x="-6" y="-10" width="82" height="18" rx="9" /><text x="35" y="2.5">${flag}</text></g>`}
    </g>
  `;
}

const Arrows = () => html`
  <defs>
    ${["quiet", "low", "raised", "high", "feedback"].map(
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
`;

/** The part of the drawing between `left` and `right`. A link that leaves it goes on in the next row. */
function Row({ graph, left, right, width, isDown, picture, components, chosen, isOver }) {
  const { height } = graph.graph();
  const has = ({ x }) => left <= x && x < right;
  const wires = graph.edges().map((name) => {
    const edge = graph.edge(name);
    const { inputs, windows } = components[edge.to];
    const [flow, words] = isOver ? [windows.at(-1).inputs[edge.at], amount] : [inputs[edge.at].rate, rate];
    return { graph, edge, isDown, input: inputs[edge.at], flow, words };
  });
  const crosses = ({ edge }) => edge.points.some(({ x }) => x >= left) && edge.points.some(({ x }) => x < right);
  const nodes = components.map((component, at) => ({
    component,
    place: graph.node(`${at}`),
    isChosen: component === chosen,
  }));
  return html`
    <svg viewBox="${left} 0 ${right - left} ${height}" style=${{ width: `${(100 * (right - left)) / width}%` }}>
      ${left === 0 && html`<${Arrows} />`} ${wires.filter(crosses).map((wire) => html`<${Wire} ...${wire} />`)}
      ${wires.filter(({ edge }) => has(edge)).map((wire) => html`<${WireLabel} ...${wire} />`)}
      ${nodes.filter(({ place }) => has(place)).map((node) => html`<${Node} ...${node} verdict=${picture.verdict} isOver=${isOver} />`)}
    </svg>
  `;
}

export class Graph extends Component {
  frame = createRef();

  componentDidMount() {
    this.componentDidUpdate();
  }

  /** Scrolls a newly chosen node into the frame. `scrollIntoView` would move the whole page too. */
  componentDidUpdate() {
    if (this.revealed === this.props.chosen.id) return;
    this.revealed = this.props.chosen.id;
    const frame = this.frame.current;
    const [view, node] = [frame, frame.querySelector(".chosen")].map((part) => part.getBoundingClientRect());
    const miss = (start, end) =>
      node[start] < view[start] || node[end] > view[end] ? (node[start] + node[end] - view[start] - view[end]) / 2 : 0;
    frame.scrollBy(miss("left", "right"), miss("top", "bottom"));
  }

  render(view) {
    const isDown = innerWidth < NARROW;
    const graph = layOut(view.components, isDown ? "TB" : "LR");
    const rows = wrap(graph, isDown ? Infinity : (Math.min(innerWidth, PAGE.width) - PAGE.margins) / LEAST_SCALE);
    const width = Math.max(...rows.map(({ left, right }) => right - left));
    const most = isDown || rows.length > 1 ? 1 : 1.1;
    return html`
      <section class="card graph" aria-label="graph">
        <div class="scroll" ref=${this.frame}>
          <div class="rows" style=${{ maxWidth: `${width * most}px`, minWidth: `${width * LEAST_SCALE}px` }}>
            ${rows.map((row) => html`<${Row} ...${view} ...${row} graph=${graph} width=${width} isDown=${isDown} />`)}
          </div>
        </div>
        <small>
          ${view.isOver ? "The figures are totals." : "The bar on a link is how full its rings are."}
          ${rows.length > 1 && " Each row goes on in the next."} Choose a component to see it below.
        </small>
      </section>
    `;
  }
}
