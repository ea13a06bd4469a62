// Storm's tables of spouts and bolts.

import { Card, Choice, Meter, Table, alarming, html } from "./parts.js";
import { focus, state } from "./store.js";
import { exact, mean, seconds, span, sum } from "./words.js";

const WINDOWS = [
  [600, "10m"],
  [10800, "3h"],
  [86400, "1d"],
  [null, "All time"],
];

const lags = ({ tasks }) => tasks.flatMap((task) => task.lags);
const lag = (spout) =>
  lags(spout).length ? exact(sum(lags(spout), ({ head, done }) => Math.max(0, head - done))) : "–";

export function Tables({ picture, components, chosen }) {
  const first = (heading) => [
    [heading, ({ id }) => html`<button class="link">${id}</button>`],
    ["Executors", ({ executors }) => executors],
    ["Tasks", ({ tasks }) => tasks.length],
    ["Emitted", ({ tally }) => exact(tally.emitted)],
    ["Transferred", ({ tally }) => exact(tally.transferred), "Copies put into rings"],
  ];
  const last = [
    ["Set aside", ({ tally }) => alarming(tally.setAside), "Dead letters and late tuples"],
    [
      "Last error",
      ({ lastError }) =>
        lastError
          ? html`<span class="bad">${span((picture.time - lastError) / 1000)} ago</span>`
          : html`<span class="faint">–</span>`,
    ],
  ];
  const ofSpouts = [
    ...first("Spout"),
    ["Complete latency", ({ tally }) => seconds(mean(tally.settle)), "The mean time from a root's emit to its ack"],
    ...(components.some((spout) => lags(spout).length > 0) ? [["Lag", lag, "Offsets that it has yet to finish"]] : []),
    ["Pending", ({ tally }) => exact(tally.pending)],
    ["Acked", ({ tally }) => exact(tally.acked)],
    ["Failed", ({ tally }) => alarming(tally.failed)],
    ...last,
  ];
  const ofBolts = [
    ...first("Bolt"),
    [
      "Capacity",
      ({ capacity }) => html`<${Meter} share=${capacity} text=${capacity.toFixed(3)} />`,
      "The share of the last ten minutes for which its busiest executor or child process worked",
    ],
    ["Execute latency", ({ tally }) => seconds(mean(tally.execute)), "The mean time in execute"],
    ["Executed", ({ tally }) => exact(tally.executed)],
    ["Process latency", ({ tally }) => seconds(mean(tally.settle)), "The mean time from execute to the ack"],
    ["Acked", ({ tally }) => exact(Math.max(0, tally.executed - tally.rejected))],
    ["Failed", ({ tally }) => alarming(tally.rejected)],
    ...last,
  ];
  const attributes = (component) => ({
    class: component === chosen ? "chosen" : "",
    onClick: () => focus({ component: component.id }),
  });
  const { true: spouts = [], false: bolts = [] } = Object.groupBy(components, ({ role }) => role === "spout");
  const windows = html`<${Choice}
    label="Window"
    options=${WINDOWS}
    value=${state.window}
    choose=${(window) => focus({ window })}
  />`;
  return html`
    <${Card} name="components" title="Spouts and bolts" tools=${windows}>
      <${Table} columns=${ofSpouts} rows=${spouts} attributes=${attributes} />
      ${bolts.length > 0 && html`<${Table} columns=${ofBolts} rows=${bolts} attributes=${attributes} />`}
    <//>
  `;
}
