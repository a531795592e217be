// A page that is opened from a file may not start a Worker, which the search needs. This runs the worker's
// script in an empty frame. The site's builder fetches such a script from elsewhere, unless one has this name.
if (location.protocol === "file:") {
  window.Worker = class {
    constructor(url) {
      this.frame = Object.assign(document.createElement("iframe"), {hidden: true});
      document.documentElement.append(this.frame);
      const inside = this.frame.contentWindow;
      inside.postMessage = data => setTimeout(copy => this.onmessage?.(copy), 0, structuredClone({data}));
      const script = Object.assign(inside.document.createElement("script"), {src: new URL(url, location.href)});
      this.ready = new Promise(resolve => script.onload = () => resolve(inside));
      script.onerror = event => this.onerror?.(event);
      inside.document.head.append(script);
    }
    postMessage(data) {
      const copy = structuredClone({data});
      this.ready.then(inside => inside.dispatchEvent(new MessageEvent("message", copy)));
    }
    terminate() {
      this.frame.remove();
    }
  };
}
