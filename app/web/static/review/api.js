// The server's routes. A failure is thrown with the server's own sentence.

export const address = (path) => new URL(`api/${path}`, document.baseURI);

export async function call(method, path, body) {
  const request = { method, body };
  if (body instanceof Blob) request.headers = { "Content-Type": "application/octet-stream" };
  else if (body && !(body instanceof FormData)) {
    request.headers = { "Content-Type": "application/json" };
    request.body = JSON.stringify(body);
  }
  const response = await fetch(address(path), request).catch(() => {
    throw new Error("Fovea does not answer. Check that it is still running.");
  });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const reply = await (isJson ? response.json() : response.text());
  if (response.ok) return reply;
  throw Object.assign(new Error(reply.error?.message ?? reply), { code: reply.error?.code });
}
