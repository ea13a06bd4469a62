// What every view is made of. Preact sets all values as text, so a name cannot become markup.

import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";
import { exact, percent } from "./words.js";

export const html = htm.bind(h);

export const level = (share) => (share >= 0.75 ? "high" : share >= 0.4 ? "raised" : "low");

const DOWN = ["RESTARTING", "KILLED"];

const statusTone = (status) => (DOWN.includes(status) ? "high" : status === "ACTIVE" ? "good" : "quiet");

export const isTroubled = ({ status, verdict }) =>
  status === "RESTARTING" || verdict.failing != null || verdict.bottleneck != null;

/** That of a topology. */
export const tone = ({ status, verdict }) =>
  verdict.failing != null ? "high" : verdict.bottleneck != null ? "raised" : statusTone(status);

export const Status = ({ status }) => html`<span class="status ${statusTone(status)}">${status}</span>`;

export const alarming = (count) => html`<span class=${count > 0 ? "bad" : "faint"}>${exact(count)}</span>`;

export const Card = ({ title, tools, name, children }) => html`
  <section class="card ${name}" aria-label=${name}>
    <header>
      <h2>${title}</h2>
      ${tools}
    </header>
    ${children}
  </section>
`;

export const Bar = ({ share, tone }) => html`
  <span class="bar ${tone ?? level(share)}"><i style=${{ width: percent(Math.min(share, 1)) }}></i></span>
`;

export const Meter = ({ share, tone, text }) => html`
  <span class="meter"><${Bar} share=${share} tone=${tone} /><span>${text ?? percent(share)}</span></span>
`;

export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

/** A sentence of the engine's, in which names stand between backticks. */
export const Prose = ({ text }) => text.split("`").map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));

export const Choice = ({ label, options, value, choose }) => html`
  <div class="choice" role="group" aria-label=${label}>
    ${options.map(
      ([option, text]) =>
        html`<button aria-pressed=${option === value} onClick=${() => choose(option)}>${text}</button>`,
    )}
  </div>
`;

/** Each column is a heading and a function from a row to its cell. */
export const Table = ({ columns, rows, attributes }) => html`
  <div class="scroll">
    <table>
      <thead>
        <tr>
          ${columns.map(([heading, , hint]) => html`<th title=${hint}>${heading}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map(
          (row) =>
            html`<tr ...${attributes?.(row)}>
              ${columns.map(([, cell]) => html`<td>${cell(row)}</td>`)}
            </tr>`,
        )}
      </tbody>
    </table>
  </div>
`;
