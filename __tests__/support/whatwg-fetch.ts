import { fetch as polyfill } from 'whatwg-fetch';

/** As much of XHR as the polyfill uses. Like the real one, it follows redirects without a word. */
class Xhr {
  headers = {};
  open(method, url) {
    Object.assign(this, { method, url });
  }
  setRequestHeader(name, value) {
    this.headers[name] = value;
  }
  getAllResponseHeaders() {
    return '';
  }
  async send(body) {
    const response = await fetch(this.url, { method: this.method, headers: this.headers, body });
    Object.assign(this, {
      status: response.status,
      responseURL: response.url,
      responseText: await response.text(),
    });
    this.onload();
  }
}

/** The real polyfill, over an XHR that reaches real sockets. */
export function whatwgFetch(input, init) {
  globalThis.XMLHttpRequest = Xhr;
  try {
    return polyfill(input, init);
  } finally {
    delete globalThis.XMLHttpRequest;
  }
}
