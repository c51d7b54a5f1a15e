// Calls the service. The token lasts as long as the tab.

const KEY = "hbulk-token";

export const hasToken = () => sessionStorage.getItem(KEY) !== null;
export const keepToken = (token) => sessionStorage.setItem(KEY, token);
export const forgetToken = () => sessionStorage.removeItem(KEY);

/** A path below /api/, with each `${part}` escaped. */
export const path = (pieces, ...parts) => `api/${String.raw(pieces, ...parts.map(encodeURIComponent))}`;

/** Gives the answer's JSON, or with `as` its text or blob. It is an XMLHttpRequest for the sake of `onSent`. */
export function call(method, url, { body, as = "json", headers = {}, onSent } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "blob";
    for (const header of Object.entries({ ...headers, Authorization: `Bearer ${sessionStorage.getItem(KEY)}` })) {
      request.setRequestHeader(...header);
    }
    request.upload.onprogress = (event) => onSent?.(event.loaded / event.total);
    request.onerror = () => reject(new Error("The service did not answer."));
    request.onload = () => answer(request, as).then(resolve, reject);
    request.send(body?.constructor === Object ? JSON.stringify(body) : body);
  });
}

async function answer({ status, response }, as) {
  if (status < 400) {
    if (as === "blob") return response;
    return as === "text" ? response.text() : JSON.parse((await response.text()) || "null");
  }
  if (status === 401) dispatchEvent(new Event("unauthorized"));
  const isOurs = response.type === "application/json";
  throw new Error(isOurs ? JSON.parse(await response.text()).error.message : `The service answered ${status}.`);
}
