// Requests to the server, with the token if this tab has been given it.

const TOKEN = "eyewall-token";
const PATIENCE_MS = 15000;

export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

export async function request(path, { query = {}, method = "GET", body, token } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const shown = token ?? sessionStorage.getItem(TOKEN);
  // Relative to the page, so that a proxy can serve it under any path.
  const response = await fetch(`${location.origin}${location.pathname}${path}?${new URLSearchParams(given)}`, {
    method,
    body: body && JSON.stringify(body),
    headers: shown ? { Authorization: `Bearer ${shown.replace(/[^!-~]/g, "?")}` } : {},
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.status === 401) sessionStorage.removeItem(TOKEN);
  const answer = await response.text();
  if (!response.ok) throw new Error(JSON.parse(answer).errorMessage);
  // A tuple's integer may have more digits than a number here holds.
  const whole = (_, value, { source } = {}) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && source ? JSON.rawJSON(source) : value;
  return JSON.parse(answer, path.includes("/tap/") ? whole : undefined);
}

export const topologyPath = (picture, ...parts) =>
  `api/v1/topology/${[picture.id, ...parts].map(encodeURIComponent).join("/")}`;
