// Figures for people.

const NOTHING = "–";

function scaled(value, units) {
  const [size, unit] = units.find(([size]) => value >= size * 0.9995) ?? units.at(-1);
  return `${Number((value / size).toPrecision(3))}${unit}`;
}

export function amount(value) {
  if (value == null) return NOTHING;
  const units = [
    [1e12, " T"],
    [1e9, " G"],
    [1e6, " M"],
    [1e3, " k"],
    [1, ""],
  ];
  return value < 10 ? `${Number(value.toFixed(1))}` : value < 999.5 ? value.toFixed(0) : scaled(value, units);
}

export const rate = (value) => (value == null ? NOTHING : `${amount(value)}/s`);
export const exact = (count) => count.toLocaleString("en");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

export function seconds(value) {
  if (value == null) return NOTHING;
  if (value === 0) return "0";
  return value >= 120
    ? span(value)
    : scaled(value, [
        [1, " s"],
        [1e-3, " ms"],
        [1e-6, " µs"],
        [1e-9, " ns"],
      ]);
}

/** The two largest units, as in `3h 12m`. */
export function span(value) {
  const parts = [
    [value / 86400, "d"],
    [(value / 3600) % 24, "h"],
    [(value / 60) % 60, "m"],
    [value % 60, "s"],
  ];
  const first = parts.findIndex(([count]) => count >= 1);
  return (first < 0 ? parts.slice(-1) : parts.slice(first, first + 2))
    .map(([count, unit]) => `${Math.floor(count)}${unit}`)
    .join(" ");
}

export const mean = (timing) => (timing.count ? timing.seconds / timing.count : null);
export const clock = (millis) => new Date(millis).toLocaleTimeString("en-GB");
export const moment = (millis) =>
  new Date(millis)
    .toISOString()
    .replace("T", " ")
    .replace(/\.\d+Z/, " UTC");

export function clipped(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
