// The page as a whole.

import { render } from "./vendor/preact.js";
import { Actions, Dialog } from "./actions.js";
import { Charts } from "./charts.js";
import { Log, Mishaps, Settings, Tap } from "./details.js";
import { Graph } from "./graph.js";
import { Overview, OverviewLink } from "./overview.js";
import { Checkpoints, Cores, Skew, Watermarks } from "./panels.js";
import { Prose, Status, html, tone } from "./parts.js";
import { focus, start, state } from "./store.js";
import { Tables } from "./tables.js";
import { amount, counted, rate, seconds, span, sum } from "./words.js";

const Masthead = ({ scene }) => html`
  <header class="masthead">
    <span class="brand"><img src="page/icon.svg" alt="" width="24" height="24" />Eyewall</span>
    <nav>${scene?.isSupervisor && html`<${OverviewLink} scene=${scene} />`}</nav>
    ${scene && html`<small class="machine">${scene.machine} · ${counted(scene.cores.length, "core")}</small>`}
  </header>
`;

function Title({ scene, picture }) {
  const facts = [
    picture.uptime > 0 && `${picture.status === "FINISHED" ? "ran" : "up"} ${span(picture.uptime)}`,
    picture.tasks > 0 && `${counted(picture.tasks, "task")} in ${counted(picture.executors, "executor")}`,
    picture.pid && `process ${picture.pid}`,
    picture.restarts > 0 && counted(picture.restarts, "restart"),
  ];
  return html`
    <div class="title">
      <h1>${picture.name}</h1>
      <${Status} status=${picture.status} />
      <small>${facts.filter(Boolean).join(" · ")}</small>
      <${Actions} scene=${scene} />
    </div>
  `;
}

function Verdict({ picture, components, isOver }) {
  const spouts = components.filter(({ role }) => role === "spout");
  const tail = Math.max(...spouts.map(({ settle }) => settle?.[1] ?? -1));
  const { emitted, failed, setAside } = picture.totals;
  const queue = isOver
    ? ["Mean rate", rate(emitted / picture.uptime)]
    : ["Queued", amount(sum(components, ({ pace }) => pace.queued))];
  const figures = [
    ["From the spouts", isOver ? amount(emitted) : rate(picture.rate)],
    tail >= 0 ? ["Complete, p99", seconds(tail)] : queue,
    ["Failed", amount(failed), failed > 0],
    ["Set aside", amount(setAside), setAside > 0],
  ];
  const { headline, detail } = picture.verdict;
  return html`
    <section class="verdict ${tone(picture)}" aria-label="verdict">
      <div>
        <h2><${Prose} text=${headline} /></h2>
        <p><${Prose} text=${detail} /></p>
      </div>
      ${
        components.length > 0 &&
        html`<dl>
          ${figures.map(
            ([name, value, isBad]) =>
              html`<div>
                <dt>${name}</dt>
                <dd class=${isBad ? "bad" : ""}>${value}</dd>
              </div>`,
          )}
        </dl>`
      }
    </section>
  `;
}

function Topology({ scene }) {
  const { picture } = scene;
  const components = picture.components.filter(({ role }) => role !== "system");
  const chosen = components.find(({ id }) => id === scene.component);
  // The rates of a finished topology are all zero, so its totals take their place.
  const view = { scene, picture, components, chosen, isOver: picture.status === "FINISHED" };
  return html`
    <${Title} ...${view} />
    <${Verdict} ...${view} />
    ${
      chosen &&
      html`
        <${Graph} ...${view} />
        ${(!view.isOver || state.series.length > 1) && html`<${Charts} ...${view} series=${state.series} />`}
        <${Tables} ...${view} />
        <div class="pair"><${Skew} ...${view} /><${Cores} ...${view} /></div>
        <div class="pair"><${Watermarks} ...${view} /><${Checkpoints} ...${view} /></div>
        <div class="pair"><${Mishaps} ...${view} /><${Tap} key=${chosen.id} ...${view} /></div>
      `
    }
    ${scene.isSupervisor && html`<${Log} ...${view} />`}
    <${Settings} ...${view} />
  `;
}

function Page({ scene, missing, trouble, dialog }) {
  return html`
    <${Masthead} scene=${scene} />
    ${trouble && html`<p class="trouble" role="alert">These figures are not live. The server does not answer: ${trouble}</p>`}
    <main class=${trouble ? "stale" : ""}>
      ${scene && (scene.picture ? html`<${Topology} key=${scene.picture.id} scene=${scene} />` : html`<${Overview} scene=${scene} missing=${missing} />`)}
    </main>
    ${dialog && html`<${Dialog} ...${dialog} />`}
  `;
}

function draw() {
  document.title = [state.scene?.picture?.name, "Eyewall"].filter(Boolean).join(" · ");
  render(html`<${Page} ...${state} />`, document.body);
}

document.body.replaceChildren();
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
start(draw);
