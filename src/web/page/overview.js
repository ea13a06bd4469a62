// Storm's Topology Summary. The server lists the troubled ones first.

import { Card, Prose, Status, Table, alarming, html, isTroubled, tone } from "./parts.js";
import { address } from "./store.js";
import { clipped, rate, span } from "./words.js";

const LONGEST_NAME = 28;

const COLUMNS = [
  [
    "Name",
    (summary) =>
      html`<a href=${address({ topology: summary.name })} title=${summary.name}
        ><i class="dot ${tone(summary)}"></i>${clipped(summary.name, LONGEST_NAME)}</a
      >`,
  ],
  ["Verdict", (summary) => html`<span class=${tone(summary)}><${Prose} text=${summary.verdict.headline} /></span>`],
  ["Status", ({ status }) => html`<${Status} status=${status} />`],
  ["Uptime", ({ uptime }) => span(uptime)],
  ["Tuples", (summary) => rate(summary.rate), "From its spouts"],
  ["Failed", ({ totals }) => alarming(totals.failed)],
  ["Set aside", ({ totals }) => alarming(totals.setAside), "Dead letters and late tuples"],
  ["Executors", ({ executors }) => executors],
  ["Tasks", ({ tasks }) => tasks],
  ["Cores", ({ cores }) => cores.length],
  ["Restarts", ({ restarts }) => alarming(restarts)],
];

/** The way back to the overview, which also tells of trouble in the topologies that are not shown. */
export function OverviewLink({ scene }) {
  const troubled = scene.topologies.filter(isTroubled);
  return html`
    <a href=${address({})} aria-current=${!scene.picture}>
      Topologies <small>${scene.topologies.length}</small>
      ${troubled.length > 0 && html`<span class="status ${tone(troubled[0])}">${troubled.length} in trouble</span>`}
    </a>
  `;
}

const Nothing = () => html`
  <section class="card nothing">
    <h1>No topology is submitted</h1>
    <p>Give the supervisor one with <code>eyewall submit FILE</code>, and it appears here.</p>
  </section>
`;

export const Overview = ({ scene, missing }) => html`
  ${
    missing != null &&
    html`<section class="verdict raised" aria-label="missing">
      <div>
        <h2>There is no topology <code>${missing}</code></h2>
        <p>It may have been killed.</p>
      </div>
    </section>`
  }
  ${
    scene.topologies.length > 0
      ? html`<${Card} name="overview" title="Topologies"><${Table} columns=${COLUMNS} rows=${scene.topologies} /><//>`
      : html`<${Nothing} />`
  }
`;
