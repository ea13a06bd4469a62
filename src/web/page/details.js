// Errors, tuples, the log and the settings. All but the last need the token.

import { Component } from "./vendor/preact.js";
import { unlock } from "./actions.js";
import { request, topologyPath } from "./api.js";
import { Card, Choice, Empty, Table, html } from "./parts.js";
import { clock, counted, sum } from "./words.js";

const Locked = ({ children }) => html`<${Empty}>${children} <button class="link" onClick=${unlock}>Unlock</button><//>`;

export function Mishaps({ scene, components }) {
  const row = ({ time, component, task, isDeadLetter, text }) => html`
    <li>
      <span class="status ${isDeadLetter ? "raised" : "high"}">${isDeadLetter ? "DEAD LETTER" : "ERROR"}</span>
      <b>${component}</b><small>task ${task} · ${clock(time)}</small>
      <pre>${text}</pre>
    </li>
  `;
  const erring = components.filter(({ lastError }) => lastError).length;
  const setAside = sum(components, ({ windows }) => windows.at(-1).setAside);
  return html`
    <${Card} name="mishaps" title="Recent errors and dead letters">
      ${
        scene.mishaps.length > 0
          ? html`<ul class="scroll">
              ${scene.mishaps.map(row)}
            </ul>`
          : erring + setAside > 0 && !scene.hasToken
            ? html`<${Locked}
                >${counted(setAside, "dead letter")}, and errors in ${counted(erring, "component")}. Their texts may
                quote tuples.<//
              >`
            : html`<${Empty}>None.<//>`
      }
    <//>
  `;
}

export class Tap extends Component {
  async sample(stream) {
    const { picture, chosen } = this.props;
    this.setState({ stream, tuples: null, note: "Sampling for a second." });
    await request(topologyPath(picture, "tap", chosen.id), { query: { stream } }).then(
      (tuples) => this.setState({ tuples, note: "No tuple came in that second." }),
      (error) => this.setState({ note: error.message }),
    );
  }

  render({ scene, chosen }, { stream, tuples, note }) {
    const options = chosen.outputs.map((name) => [name, name]);
    const streams =
      scene.hasToken &&
      html`<${Choice} label="Stream" options=${options} value=${stream} choose=${(name) => this.sample(name)} />`;
    const cell = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    const columns = [...new Set(tuples?.flatMap(Object.keys))].map((name) => [name, (tuple) => cell(tuple[name])]);
    return html`
      <${Card} name="tap" title=${html`Tuples from <code>${chosen.id}</code>`} tools=${streams}>
        ${
          !scene.hasToken
            ? html`<${Locked}>A sample of a stream needs the token.<//>`
            : tuples?.length
              ? html`<${Table} columns=${columns} rows=${tuples} />`
              : html`<${Empty}>${note ?? "Choose a stream to sample it."}<//>`
        }
      <//>
    `;
  }
}

export class Log extends Component {
  componentDidMount() {
    this.componentDidUpdate();
  }

  /** It is read with each new scene while it is open, and it is open while the worker is down. */
  async componentDidUpdate() {
    const { scene, picture } = this.props;
    if (scene.hasToken && this.isOpen() && this.scene !== scene) {
      this.scene = scene;
      const read = request(topologyPath(picture, "log"), { query: { lines: 200 } });
      this.setState(await read.catch((error) => ({ text: error.message })));
    }
  }

  isOpen() {
    return this.state.isOpen ?? this.props.picture.status === "RESTARTING";
  }

  render({ scene }, { text }) {
    const toggle = html`<button onClick=${() => this.setState({ isOpen: !this.isOpen() })}>
      ${this.isOpen() ? "Hide" : "Show"}
    </button>`;
    return html`
      <${Card} name="log" title="Log" tools=${scene.hasToken && toggle}>
        ${scene.hasToken ? this.isOpen() && html`<div class="scroll"><pre>${text}</pre></div>` : html`<${Locked}>The log needs the token.<//>`}
      <//>
    `;
  }
}

export function Settings({ picture }) {
  const rows = Object.entries(picture.configuration);
  const columns = [
    ["Name", ([name]) => name],
    ["Value", ([, value]) => JSON.stringify(value)],
  ];
  return (
    rows.length > 0 && html`<${Card} name="settings" title="Settings"><${Table} columns=${columns} rows=${rows} /><//>`
  );
}
