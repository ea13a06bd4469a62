// What the page knows, and how it keeps that up to date.

import { keepToken, request } from "./api.js";

const REFRESH_MS = 1000;
const POINTS_KEPT = 600;

export const state = {
  scene: null,
  series: [],
  /** Why the last request failed. */
  trouble: null,
  /** While it is null, a supervisor shows its overview. */
  topology: null,
  /** The topology that was asked for, if the server has no such. */
  missing: null,
  /** While it is null, the server chooses the one that the verdict names. */
  component: null,
  window: null,
  dialog: null,
};

let onChange = () => {};
let timer;
let asked = 0;

export function update(change) {
  Object.assign(state, change);
  onChange();
}

export function address({ topology, component }) {
  const kept = Object.entries({ topology, component }).filter(([, value]) => value != null);
  return `${location.origin}${location.pathname}#${new URLSearchParams(kept)}`;
}

/** Changes what is looked at, and keeps that in the address. */
export function focus(change) {
  update(change);
  history.replaceState(null, "", address(state));
  return refresh();
}

const subject = (scene) => JSON.stringify([scene?.picture?.id, scene?.component]);

export async function refresh(after = state.series.at(-1)?.time ?? 0) {
  const turn = ++asked;
  clearTimeout(timer);
  const { topology, component, window } = state;
  const change = await request("page/state", { query: { topology, component, window, after } }).then(
    (scene) => ({ scene, trouble: null }),
    (error) => ({ trouble: error.message }),
  );
  if (turn !== asked) return;
  if (change.scene) {
    if (after && subject(change.scene) !== subject(state.scene)) return refresh(0);
    change.series = [...(after ? state.series : []), ...change.scene.series].slice(-POINTS_KEPT);
    change.missing = change.scene.picture ? null : topology;
  }
  update(change);
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
}

function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (given.has("token")) keepToken(given.get("token"));
  focus({ topology: given.get("topology"), component: given.get("component") });
}

export function start(draw) {
  onChange = draw;
  addEventListener("hashchange", followAddress);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  followAddress();
}
