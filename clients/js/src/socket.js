// Requests over a Unix socket, which Node's fetch cannot make.

/** Node's, and not imported, so that a bundler for the browser finds nothing to resolve. @type {any} */
const node = Reflect.get(globalThis, "process");

export const canUseSockets = () => Boolean(node?.getBuiltinModule);

/**
 * Is fetch, as far as the client uses it.
 * @param {string} socketPath @param {string} path @param {RequestInit} init
 * @returns {Promise<Response>}
 */
export async function fetchOverSocket(socketPath, path, { method, body, signal, headers }) {
  const owner = encodeURIComponent(`node:${node.getBuiltinModule("node:os").hostname()}:${node.pid}`);
  const answer = await new Promise((resolve, reject) => {
    const options = { socketPath, path, method, signal, headers: { ...headers, "Dibs-Owner": owner } };
    node.getBuiltinModule("node:http").request(options, resolve).on("error", reject).end(body);
  });
  return new Response(await node.getBuiltinModule("node:stream/consumers").text(answer), { status: answer.statusCode });
}
