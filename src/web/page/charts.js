// The chosen component over the last ten minutes.

import { Component, createRef } from "./vendor/preact.js";
import { Card, html } from "./parts.js";
import { amount, clock, rate, seconds } from "./words.js";

const HEIGHT = 150;
const LEAST_SPAN = 30;
const PERCENTILES = ["p50", "p99", "p99.9"];

class Chart extends Component {
  frame = createRef();

  componentDidMount() {
    this.componentDidUpdate();
  }

  componentDidUpdate() {
    const { times, lines } = this.props;
    const style = getComputedStyle(this.frame.current);
    const look = JSON.stringify([style.color, lines.map(({ label }) => label)]);
    if (look !== this.look) {
      this.plot?.destroy();
      this.plot = new uPlot(this.options(style), [], this.frame.current);
      this.look = look;
    }
    const width = this.frame.current.clientWidth;
    if (width !== this.plot.width) this.plot.setSize({ width, height: HEIGHT });
    this.plot.setData([times, ...lines.map(({ values }) => values)]);
  }

  componentWillUnmount() {
    this.plot.destroy();
  }

  options(style) {
    const { lines, tick, words } = this.props;
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const axis = {
      stroke: colour("faint"),
      font: `11px ${style.fontFamily}`,
      ticks: { show: false },
      grid: { stroke: colour("line"), width: 1 },
    };
    // Away from the cursor, the legend shows the newest.
    const legend = (words) => (plot, value, line, at) => {
      const shown = at == null ? plot.data[line]?.at(-1) : value;
      return shown == null ? "–" : words(shown);
    };
    return {
      width: 0,
      height: HEIGHT,
      padding: [8, 8, 0, 0],
      cursor: { sync: { key: "time" }, drag: { x: false }, y: false },
      scales: {
        x: { range: (_, first, last) => (last == null ? [null, null] : [Math.min(first, last - LEAST_SPAN), last]) },
        y: { range: (_, __, most) => [0, most * 1.15 || 1] },
      },
      axes: [
        {
          ...axis,
          size: 24,
          space: 80,
          grid: { show: false },
          values: (_, ticks) => ticks.map((time) => clock(time * 1000)),
        },
        { ...axis, size: 56, space: 22, values: (_, ticks) => ticks.map(tick) },
      ],
      series: [
        { label: "", class: "when", value: legend((time) => clock(time * 1000)) },
        ...lines.map(({ label }, at) => ({
          label,
          stroke: colour(`series-${at}`),
          fill: at === 0 ? `${colour("series-0")}1a` : undefined,
          width: 1.75,
          // It often lies on the first line.
          dash: label === "emitted" && at > 0 ? [5, 5] : undefined,
          points: { show: false },
          value: legend(words),
        })),
      ],
    };
  }

  render({ title, lines, hint }) {
    const isBlank = lines.every(({ values }) => values.every((value) => value == null));
    return html`
      <figure class=${isBlank ? "blank" : ""}>
        <figcaption>${title}</figcaption>
        <div ref=${this.frame}></div>
        ${isBlank && html`<p class="empty">${hint}</p>`}
      </figure>
    `;
  }
}

export function Charts({ picture, chosen, series }) {
  const isSpout = chosen.role === "spout";
  const times = series.map(({ time }) => time / 1000);
  const flow = (isSpout ? ["emitted"] : ["executed", "emitted"]).map((label) => ({
    label,
    values: series.map((point) => point[label]),
  }));
  const untracked = picture.checkpoints
    ? "There is none with checkpoints. Tuples are then not tracked, since a failure rolls back to the last checkpoint."
    : "Only reliable tuples, and those with an id, are tracked. None has completed.";
  const latency = (kind) => ({
    times,
    lines: PERCENTILES.map((label, at) => ({ label, values: series.map((point) => point[kind]?.[at] ?? null) })),
    tick: seconds,
    words: seconds,
    hint: kind === "settle" && isSpout ? untracked : "No call has been timed.",
  });
  return html`
    <${Card} name="charts" title=${html`<code>${chosen.id}</code> over time`}>
      <div class="figures">
        <${Chart} title="Tuples a second" times=${times} lines=${flow} tick=${amount} words=${rate} hint="Measuring." />
        <${Chart} title=${isSpout ? "Time in a call" : "Execute latency"} ...${latency("execute")} />
        <${Chart} title=${isSpout ? "Complete latency" : "Process latency"} ...${latency("settle")} />
      </div>
    <//>
  `;
}
