// Draws a page of hosting/interview.py, and sends the reply. All text goes in as text, never as HTML.

const RESEND_MS = 2500;
const WATCHED_SHARE = 0.9;

// Streamlit calls the component again on each run, and may mount it anew after a reconnection. What the
// respondent has done on the current page is kept here, so that neither loses it.
const token = [...crypto.getRandomValues(new Uint8Array(16))].map((b) => b.toString(16).padStart(2, "0")).join("");
let view = null;

export default function ({ data: page, parentElement, setTriggerValue }) {
  const identity = `${page.respondent}/${page.step}`;
  const turned = view?.identity !== identity;
  if (turned) {
    view?.close();
    view = { identity, ...(page.kind === "done" ? donePage(page) : formPage(page)) };
  }
  view.send = (reply) => setTriggerValue("reply", reply);
  const holder = parentElement.querySelector("#page");
  if (holder.firstChild !== view.root) holder.replaceChildren(view.root);
  if (turned) {
    view.root.querySelector("h1").focus({ preventScroll: true });
    view.root.scrollIntoView();
  }
  if (page.problem) view.refuse?.(page.problem);
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function frame(page, ...content) {
  const progress = page.steps && element("progress", { max: page.steps, value: page.step, ariaLabel: "Progress" });
  return element(
    "div",
    { className: `page ${page.kind}${page.videos?.length > 1 ? " wide" : ""}` },
    page.banner && element("p", { className: "banner", role: "note" }, page.banner),
    progress,
    element("h1", { tabIndex: -1 }, page.heading),
    page.text && element("p", { className: "text" }, page.text),
    ...content,
    page.respondent && element("footer", { className: "hint" }, "To have your answers deleted, give the researchers this code: ", element("code", {}, page.respondent)),
  );
}

function donePage(page) {
  const root = frame(
    page,
    element("p", {}, "Your answers are saved."),
    page.code && element("p", {}, "Your completion code is ", element("code", {}, page.code)),
    page.link && element("a", { className: "primary", href: page.link, target: "_blank", rel: "noreferrer" }, "Return to Prolific"),
  );
  return { root, close() {} };
}

function formPage(page) {
  const consent = page.kind === "consent";
  const questions = page.questions ?? [];
  const videos = page.videos ?? [];
  const players = videos.map((url, place) => player(url, videoName(page, place), update));
  const answers = element("div", {}, ...questions.map((asked) => question(asked, page)));
  const next = element("button", { className: "primary" }, consent ? "I agree to take part" : "Next");
  const decline = consent && element("button", { type: "button", onclick: leave }, "I do not agree");
  const status = element("p", { className: "hint", role: "status" });
  const form = element("form", { oninput: update, onsubmit: submit }, answers, element("div", { className: "actions" }, next, decline, status));
  const turn = element("span", { className: "turn" }, "Turn your phone for a larger picture.");
  const gate = element("span");
  const screens = [element("div", { className: "videos" }, ...players.map((each) => each.root)), element("p", { className: "hint gate" }, gate, turn)];
  const root = frame(page, ...(videos.length ? screens : []), form);
  let openedAt = null;
  let resending = null;
  let attempt = 0;

  function values() {
    const given = new FormData(form);
    const pairs = questions.filter(({ id }) => given.has(id));
    return Object.fromEntries(pairs.map(({ id, options }) => [id, options.length ? Number(given.get(id)) : given.get(id)]));
  }

  function update() {
    const watched = players.every((each) => each.plays > 0);
    if (watched) openedAt ??= performance.now();
    for (const fieldset of answers.children) fieldset.disabled = !watched || resending !== null;
    const given = values();
    next.disabled = !watched || resending !== null || questions.some(({ id, options }) => options.length && !(id in given));
    Object.assign(status, { className: "hint", textContent: "" });
    gate.textContent = watched ? "" : `Watch ${videos.length > 1 ? "each clip" : "the clip"} to the end first.`;
  }

  // The reply is sent until the server turns the page, which it does only once the reply is stored.
  function submit(event) {
    event.preventDefault();
    if (next.disabled) return;
    const plays = players.reduce((sum, each) => sum + each.plays, 0);
    const reply = { step: page.step, token, values: values(), plays, response_s: (performance.now() - openedAt) / 1000 };
    const send = () => view.send({ ...reply, attempt: ++attempt });
    resending = setInterval(() => {
      status.textContent = "Still saving. Please keep this page open.";
      send();
    }, RESEND_MS);
    update();
    send();
  }

  function close() {
    clearInterval(resending);
    resending = null;
  }

  function refuse(problem) {
    if (problem.attempt !== attempt) return;
    close();
    update();
    Object.assign(status, { className: "problem", textContent: problem.text });
  }

  function leave() {
    form.replaceWith(element("p", { role: "status" }, "Nothing was stored. You can close this page. If you came from Prolific, please return the study there."));
  }

  root.addEventListener("play", ({ target }) => players.forEach(({ video }) => video !== target && video.pause()), true);
  update();
  return { root, close, refuse };
}

function videoName(page, place) {
  if (page.kind === "examples") return `Example ${place + 1}`;
  return page.videos.length > 1 ? page.questions.find(({ id }) => id === "humanness").options[place] : "";
}

// There are no native controls, so no seeking. Muted and inline, it also plays in place on a phone.
function player(url, name, onWatched) {
  const video = element("video", { muted: true, playsInline: true, preload: "auto", disablePictureInPicture: true });
  video.src = location.pathname.replace(/\/?$/, "/") + url;
  const label = element("span");
  const button = element("button", { type: "button", className: "cover", onclick: toggle }, label);
  const played = element("div", { className: "played" });
  const screen = element("div", { className: "screen", oncontextmenu: () => false }, video, played, button);
  const state = { video, plays: 0, root: element("figure", {}, name && element("figcaption", {}, name), screen) };

  function show(text) {
    label.textContent = text;
    button.ariaLabel = `${text} ${name}`.trim();
    button.classList.toggle("playing", text === "Pause");
  }

  function toggle() {
    if (video.error) video.load();
    if (video.paused) video.play().catch(() => {});
    else video.pause();
  }

  function ended() {
    let seconds = 0;
    for (let range = 0; range < video.played.length; range++) seconds += video.played.end(range) - video.played.start(range);
    if (seconds >= WATCHED_SHARE * video.duration) state.plays++;
    show("Play again");
    onWatched();
  }

  video.onplay = () => show("Pause");
  video.onpause = () => show("Play");
  video.onended = ended;
  video.onerror = () => (video.pause(), show("The clip did not load. Try again"));
  video.ontimeupdate = () => (played.style.width = `${(100 * video.currentTime) / video.duration}%`);
  video.onloadedmetadata = () => (video.style.aspectRatio = video.videoWidth / video.videoHeight);
  show("Play");
  return state;
}

// A clip that plays in a hidden tab has not been watched.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) view?.root.querySelectorAll("video").forEach((video) => video.pause());
});

function question({ id, text, options }, page) {
  if (!options.length) {
    const box = element("textarea", { name: id, rows: 2, maxLength: page.most_characters, ariaLabel: text });
    return element("fieldset", {}, element("legend", {}, text, element("small", {}, " (optional)")), box);
  }
  const choices = options.map((option, place) =>
    element("label", {}, element("input", { type: "radio", name: id, value: place }), element("span", {}, option)),
  );
  const brief = options.join("").length <= 4 * options.length + 16 && options.length <= 7;
  const className = `options${options.length > 8 ? " long" : ""}${brief ? " brief" : ""}`;
  return element("fieldset", {}, element("legend", {}, text), element("div", { className }, ...choices));
}
