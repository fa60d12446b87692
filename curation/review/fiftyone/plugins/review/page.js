// The three things that FiftyOne gives Python no way to do. It serves this file as it is.

// Annotate saves on a three-second timer, and drops what is unsaved when the image is left. This makes it
// save after every gesture, and holds back a key or a click that could leave the image until that is done.
const drawingSaved = (() => {
  const COMMIT_MS = 100; // for the App to take a gesture in, or to begin its request
  const LEAVING_KEYS = ["Escape", "ArrowLeft", "ArrowRight"];
  const { setInterval, clearInterval, fetch } = window;
  const requests = new Set();
  let timer, save, saving, again, clickIsLate;

  window.setInterval = (callback, ...rest) => {
    const id = setInterval(callback, ...rest);
    if (String(callback).includes("annotation:persistenceRequested")) [timer, save] = [id, callback];
    return id;
  };
  window.clearInterval = (id) => {
    if (id === timer) save = undefined;
    clearInterval(id);
  };
  window.fetch = (address, options) => {
    const request = fetch(address, options);
    if (options?.method === "PATCH") {
      const done = request.then((response) => (again ||= response.ok), () => {});
      requests.add(done);
      done.then(() => requests.delete(done));
    }
    return request;
  };

  const pause = () => new Promise((resume) => setTimeout(resume, COMMIT_MS));
  async function saveAll() {
    // The App skips a save while another is under way, so ask until it has nothing more to send.
    do {
      again = false;
      await pause();
      save?.();
      await pause();
      await Promise.all(requests);
    } while (again);
    saving = undefined;
  }
  function afterGesture() {
    again = true;
    if (save) saving ??= saveAll();
  }
  function holdBack(event) {
    if (!saving || !event.isTrusted) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    saving.then(() => event.target.dispatchEvent(new event.constructor(event.type, event)));
  }

  const listen = (type, listener) => window.addEventListener(type, listener, true);
  listen("pointerdown", (event) => (clickIsLate = Boolean(saving) && event.target.tagName !== "CANVAS"));
  listen("pointerup", afterGesture);
  listen("click", (event) => clickIsLate && holdBack(event));
  listen("keydown", (event) => (LEAVING_KEYS.includes(event.key) ? holdBack(event) : afterGesture()));
  listen("beforeunload", (event) => saving && event.preventDefault());
  return () => saving;
})();

// By itself, `reload_samples` leaves the open image as it was.
__foo__.registerOperator(
  class extends __foo__.Operator {
    get config() {
      return new __foo__.OperatorConfig({ name: "redraw", unlisted: true });
    }
    useHooks() {
      return { update: __fos__.useUpdateSamples() };
    }
    async execute({ hooks, params }) {
      await drawingSaved(); // whose answer has the status from before the drawing
      hooks.update(params.samples.map((sample) => [sample._id, sample]));
      __foo__.executeOperator("reload_samples");
    }
  },
  "@stokehold/review",
);

// The grid folds away the buttons that do not fit, so ours go first. An advertisement would cover them.
{
  const ours = ["approve", "no_fire", "reject", "undo"].map((name) => `@stokehold/review/${name}_selected`);
  const order = ["tag", ...ours, "selected", "@stokehold/review/accept_box_selected"];
  localStorage["grid-actions-row"] ??= JSON.stringify(Object.fromEntries(order.map((id, place) => [id, place])));
  localStorage["fiftyone-enterprise-tooltip-seen"] = "true";
}
