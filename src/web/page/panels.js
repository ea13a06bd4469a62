// Skew, cores, watermarks and checkpoints.

import { Bar, Card, Empty, Meter, Table, html } from "./parts.js";
import { focus } from "./store.js";
import { amount, exact, moment, percent, rate, seconds, sum } from "./words.js";

const UNEVEN = 1.5;
const MOST_TASKS_SHOWN = 64;

export function Skew({ chosen, isOver }) {
  const { id, role, tasks } = chosen;
  const flow = (task) => task[isOver ? "tally" : "pace"][role === "spout" ? "emitted" : "executed"];
  const [total, most] = [sum(tasks, flow), Math.max(...tasks.map(flow))];
  const skew = (task) => (total > 0 ? (flow(task) * tasks.length) / total : 0);
  const columns = [
    ["Task", (task) => task.id],
    ["Core", ({ core }) => core ?? "any"],
    [
      "Tuples",
      (task) =>
        html`<span class="wide"
          ><${Meter}
            share=${most && flow(task) / most}
            tone=${skew(task) >= UNEVEN ? "raised" : "low"}
            text=${(isOver ? amount : rate)(flow(task))}
        /></span>`,
    ],
    ["Busy", ({ pace }) => percent(pace.busy)],
    ["Held back", ({ pace }) => percent(pace.heldBack)],
    ["Queued", ({ pace }) => exact(pace.queued)],
  ];
  const rows =
    tasks.length > MOST_TASKS_SHOWN ? tasks.toSorted((a, b) => flow(b) - flow(a)).slice(0, MOST_TASKS_SHOWN) : tasks;
  const worst = Math.max(...tasks.map(skew));
  const note =
    tasks.length > 1 &&
    total > 0 &&
    html`<small class=${worst >= UNEVEN ? "warned" : ""}>The busiest has ${worst.toFixed(2)}× the mean</small>`;
  return html`
    <${Card} name="skew" title=${html`Tasks of <code>${id}</code>`} tools=${note}>
      <${Table} columns=${columns} rows=${rows} />
    <//>
  `;
}

export function Cores({ picture, components }) {
  const executors = components
    .filter(({ role }) => role !== "outlet")
    .flatMap(({ id, tasks }) =>
      [...Map.groupBy(tasks, ({ executor }) => executor).values()].map((own) => ({
        id,
        core: own[0].core,
        tasks: own.length > 1 ? `${own[0].id}–${own.at(-1).id}` : `${own[0].id}`,
        busy: Math.min(
          1,
          sum(own, ({ pace }) => pace.inCalls),
        ),
      })),
    );
  const byCore = Map.groupBy(executors, ({ core }) => core);
  const cores = [...new Set([...picture.cores, ...byCore.keys()])].toSorted(
    (a, b) => (a ?? Infinity) - (b ?? Infinity),
  );
  const row = (core) => {
    const seated = byCore.get(core) ?? [];
    return html`
      <div class="core">
        <b>${core == null ? "Unpinned" : `Core ${core}`}</b>
        ${
          core == null
            ? html`<small>a thread for each</small>`
            : html`<${Meter}
                share=${Math.min(
                  1,
                  sum(seated, ({ busy }) => busy),
                )}
              />`
        }
        <div class="chips">
          ${seated.map(
            ({ id, tasks, busy }) => html`
              <button title=${`Task(s) ${tasks}, ${percent(busy)} busy`} onClick=${() => focus({ component: id })}>
                <span>${id} <small>${tasks}</small></span
                ><${Bar} share=${busy} />
              </button>
            `,
          )}
        </div>
      </div>
    `;
  };
  return html`<${Card} name="cores" title="Executors on cores"><div class="scroll">${cores.map(row)}</div><//>`;
}

export function Watermarks({ picture, components }) {
  const rows = components.flatMap(({ id, tasks, tally }) => {
    const times = tasks.map(({ watermark }) => watermark).filter((time) => time != null);
    return times.length ? [{ id, time: Math.min(...times), late: tally.late }] : [];
  });
  const lead = Math.max(...rows.map(({ time }) => time));
  const columns = [
    ["Component", ({ id }) => id],
    ["Watermark", ({ time }) => moment(time), "That of its slowest task"],
    ["Behind the lead", ({ time }) => seconds((lead - time) / 1000)],
    ["Behind the clock", ({ time }) => seconds(Math.max(0, picture.time - time) / 1000)],
    ["Late", ({ late }) => exact(late)],
  ];
  return html`
    <${Card} name="watermarks" title="Watermarks">
      ${rows.length ? html`<${Table} columns=${columns} rows=${rows} />` : html`<${Empty}>No window or join has had an event time.<//>`}
    <//>
  `;
}

export function Checkpoints({ picture: { checkpoints, hasState } }) {
  const figures = checkpoints && [
    ["Epoch", exact(checkpoints.committed)],
    ["Age", seconds(checkpoints.sinceCommit)],
    ["Written in", seconds(checkpoints.lastWrite)],
    ["Longest pause", seconds(checkpoints.longestPause)],
    ["Rollbacks", exact(checkpoints.rollbacks)],
  ];
  return html`
    <${Card}
      name="checkpoints"
      title="Checkpoints"
      tools=${checkpoints && html`<small>${hasState ? "On disk" : "In memory only"}</small>`}
    >
      ${
        figures
          ? html`<dl>
              ${figures.map(
                ([name, value]) =>
                  html`<div>
                    <dt>${name}</dt>
                    <dd>${value}</dd>
                  </div>`,
              )}
            </dl>`
          : html`<${Empty}>It has no state folder, so a restart would begin afresh.<//>`
      }
    <//>
  `;
}
