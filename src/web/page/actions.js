// The buttons that act on a topology, and their dialogs.

import { Component, createRef } from "./vendor/preact.js";
import { keepToken, request, topologyPath } from "./api.js";
import { html } from "./parts.js";
import { refresh, update } from "./store.js";
import { counted } from "./words.js";

const ask = (dialog) => update({ dialog });
const post = (picture, parts, body) => request(topologyPath(picture, ...parts), { method: "POST", body });

export const unlock = () =>
  ask({
    title: "Unlock",
    verb: "Unlock",
    body: html`
      <p>Actions, errors, tuples and logs need the token. <code>eyewall token</code> prints it.</p>
      <label>Token<input name="token" type="password" autocomplete="off" required autofocus /></label>
    `,
    async act(form) {
      const token = form.get("token").trim();
      await request("page/state", { token });
      keepToken(token);
    },
  });

function rebalance(picture) {
  const components = picture.components.filter(({ role, tasks }) => role !== "outlet" && tasks.length > 1);
  ask({
    title: `Rebalance ${picture.name}`,
    verb: "Rebalance",
    body: html`
      <p>Executors move while it runs, and no tuple is lost. A component can have as many as it has tasks.</p>
      ${components.map(
        ({ id, executors, tasks }, at) => html`
          <label>
            <span>${id} <small>${counted(tasks.length, "task")}</small></span>
            <input name=${at} type="number" min="1" max=${tasks.length} defaultValue=${executors} required />
          </label>
        `,
      )}
    `,
    act(form) {
      const executors = Object.fromEntries(components.map(({ id }, at) => [id, Number(form.get(at))]));
      return post(picture, ["rebalance", 0], { rebalanceOptions: { executors } });
    },
  });
}

const kill = (picture) =>
  ask({
    title: `Kill ${picture.name}?`,
    verb: "Kill",
    isGrave: true,
    body: html`
      <p>Its spouts stop, and what they have emitted is handled. ${picture.hasState && "Its checkpoints stay."}</p>
      <label
        >Seconds to drain, at most<input
          name="wait"
          type="number"
          min="0"
          defaultValue=${Math.ceil(picture.messageTimeout ?? 30)}
          required
      /></label>
    `,
    act: (form) => post(picture, ["kill", form.get("wait")]),
  });

const turn = (picture, operation) =>
  post(picture, [operation]).then(
    () => refresh(),
    (error) => ask({ title: `It could not ${operation}`, body: html`<p>${error.message}</p>` }),
  );

export function Actions({ scene: { hasToken, picture } }) {
  if (!hasToken) return html`<div class="actions"><button onClick=${unlock}>Unlock</button></div>`;
  const isSteady = ["ACTIVE", "INACTIVE"].includes(picture.status);
  const [operation, label] = picture.status === "INACTIVE" ? ["activate", "Activate"] : ["deactivate", "Deactivate"];
  return html`
    <div class="actions">
      <button disabled=${!isSteady} onClick=${() => turn(picture, operation)}>${label}</button>
      <button disabled=${!isSteady} onClick=${() => rebalance(picture)}>Rebalance</button>
      <button class="grave" disabled=${picture.status === "KILLED"} onClick=${() => kill(picture)}>Kill</button>
    </div>
  `;
}

export class Dialog extends Component {
  dialog = createRef();

  componentDidMount() {
    this.dialog.current.showModal();
  }

  async submit(event) {
    event.preventDefault();
    this.setState({ isBusy: true });
    try {
      await this.props.act(new FormData(event.target));
      ask(null);
      refresh();
    } catch (error) {
      this.setState({ isBusy: false, fault: error.message });
    }
  }

  render({ title, body, verb, isGrave }, { isBusy, fault }) {
    return html`
      <dialog ref=${this.dialog} onClose=${() => ask(null)}>
        <form onSubmit=${(event) => this.submit(event)}>
          <h2>${title}</h2>
          ${body} ${fault && html`<p class="bad" role="alert">${fault}</p>`}
          <div class="actions">
            <button type="button" onClick=${() => ask(null)}>${verb ? "Cancel" : "Close"}</button>
            ${verb && html`<button class=${isGrave ? "primary grave" : "primary"} disabled=${isBusy}>${verb}</button>`}
          </div>
        </form>
      </dialog>
    `;
  }
}
