// Addresses are relative, since a token may stand before them.

export class Refusal extends Error {
  constructor(status, body) {
    super(body.detail);
    Object.assign(this, { status, body });
  }
}

export async function request(path, query = {}, options = {}) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("The server does not answer. Is termkin review still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ detail: `The server failed: ${response.statusText}` }));
  throw new Refusal(response.status, body);
}

export const get = async (path, query) => (await request(path, query)).json();

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, {}, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
