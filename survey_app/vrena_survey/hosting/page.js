// Draws the pages that interview.py describes. All text goes in as text, and never as HTML.
// app.py joins connection.js, player.js and this file into one module.

const SLOW_MS = 2500;

const root = element("div");
// The token that this browser joins with, if its user consents.
const newToken = randomToken();
let studyId = null;
// The token of the respondent who is answering. It is empty before consent.
let token = "";
// The page that is shown, as its respondent and step.
let shownPage = null;

/** Streamlit calls this on each run of the script, and may mount the component anew after a reconnection. */
export default function ({ data, parentElement, setTriggerValue }) {
  server.route = data.route;
  server.sendThroughStreamlit = (message) => setTriggerValue("message", message);
  if (data.response) takeStreamlitResponse(data.response);
  const holder = parentElement.querySelector("#page");
  if (holder.firstChild !== root) holder.replaceChildren(root);
  if (studyId === null) {
    studyId = data.study;
    start();
  }
}

/** Show the page of the respondent that the address names, or else the consent page. */
async function start() {
  const status = element("p", { className: "page", role: "status" });
  root.replaceChildren(status);
  const response = await askPatiently({}, status);
  if (!response.page) {
    status.replaceChildren(element("p", { className: "problem" }, response.problem), button("Try again", start));
    return;
  }
  // Someone who comes back by the plain address must not become a second respondent.
  const earlierToken = recall("localStorage", "token");
  if (response.page.kind === "consent" && !response.page.from_prolific && earlierToken) {
    const earlier = await askPatiently({ token: earlierToken, peek: true }, status);
    if (earlier.token) return draw(returnPage(response, earlier));
  }
  show(response);
}

/** Ask the server, and say so in `status` if that takes long. */
async function askPatiently(message, status) {
  const doing = message.reply ? "Still saving." : "Still loading.";
  const notice = setTimeout(() => {
    const cause = navigator.onLine ? "The survey's server is busy or restarting." : "This device is offline.";
    status.textContent = `${doing} ${cause} Please keep this page open, and it will go on by itself.`;
  }, SLOW_MS);
  const response = await ask(message);
  clearTimeout(notice);
  return response;
}

/** Take on a response's respondent, and draw its page unless that is shown already. */
function show({ page, token: pageToken }) {
  token = pageToken;
  if (token) remember("localStorage", "token", token);
  if (token && server.route) {
    // The history gets no new entry, so Back cannot lead to the consent page.
    const address = new URL(location);
    address.searchParams.set("r", token);
    history.replaceState(history.state, "", address);
  }
  const identity = `${page.respondent}/${page.step}`;
  if (identity === shownPage) return;
  if (shownPage) remember("sessionStorage", "draft", null);
  shownPage = identity;
  const drawPage = { consent: consentPage, done: donePage }[page.kind] ?? questionPage;
  draw(drawPage(page));
}

function draw(content) {
  root.replaceChildren(content);
  content.querySelector("h1").focus({ preventScroll: true });
  content.scrollIntoView();
}

/** Send a reply, with the form locked until the server has stored or refused it. */
async function submit(reply, form, status) {
  const lock = form.querySelector(".lock");
  if (lock.disabled) return;
  lock.disabled = true;
  setStatus(status, "");
  const response = await askPatiently({ token, reply: { ...reply, token: newToken } }, status);
  lock.disabled = false;
  setStatus(status, response.problem ?? "", "problem");
  if (response.page) show(response);
}

function setStatus(status, text, className = "hint") {
  Object.assign(status, { className, textContent: text });
}

// The pages

/** What every page has around its own content. */
function layout(page, ...content) {
  const deletion = ["To have your answers deleted, give the researchers this code: ", element("code", {}, page.respondent)];
  return element(
    "div",
    { className: `page ${page.kind}${page.videos?.length > 1 ? " wide" : ""}` },
    page.banner && element("p", { className: "banner", role: "note" }, page.banner),
    page.steps && element("progress", { max: page.steps, value: page.step, ariaLabel: "Progress" }),
    element("h1", { tabIndex: -1 }, page.heading),
    page.text && element("p", { className: "text" }, page.text),
    ...content,
    page.respondent && element("footer", { className: "hint" }, ...deletion),
  );
}

/** A form whose controls `submit` can lock together, with a line for its status under them. */
function replyForm(onSubmit, ...controls) {
  const status = element("p", { className: "hint", role: "status" });
  const form = element("form", {}, element("fieldset", { className: "lock" }, ...controls), status);
  form.onsubmit = (event) => {
    event.preventDefault();
    onSubmit(form, status);
  };
  return form;
}

function consentPage(page) {
  function agree(form, status) {
    // If the response is lost and the page is reloaded, this finds the respondent again.
    if (!page.from_prolific) remember("localStorage", "token", newToken);
    submit({ step: page.step }, form, status);
  }
  const decline = button("I do not agree", () => draw(declinedPage(page)));
  return layout(page, replyForm(agree, actions(submitButton("I agree to take part"), decline)));
}

function declinedPage(consent) {
  const prolific = consent.from_prolific ? " Please return the study on Prolific." : "";
  const text = `You chose not to take part, and nothing was stored. You can close this page.${prolific}`;
  return layout({ ...consent, text }, actions(button("Back to the consent form", () => draw(consentPage(consent)))));
}

/** Asks whose turn it is, since a browser can be shared. */
function returnPage(consent, earlier) {
  const text = `Someone has already ${earlier.page.kind === "done" ? "finished" : "started"} this survey in this browser.`;
  function resume() {
    show(earlier);
    // A message without `peek` lets a Streamlit host put the token in the address.
    if (!server.route) ask({ token });
  }
  const choices = [button("That was me", resume, "primary"), button("I am someone else", () => show(consent))];
  return layout({ ...consent.page, text }, actions(...choices));
}

function donePage(page) {
  const link = { className: "primary", href: page.link, target: "_blank", rel: "noreferrer" };
  return layout(
    page,
    element("p", {}, "Your answers are saved."),
    page.code && element("p", {}, "Your completion code is ", element("code", {}, page.code)),
    page.link && element("a", link, "Return to Prolific"),
  );
}

function questionPage(page) {
  // What the respondent has done on this page is kept in the tab, so that a reload loses none of it.
  const kept = recall("sessionStorage", "draft");
  const fresh = { page: shownPage, values: {}, plays: page.videos.map(() => 0), unlockedAt: null };
  const draft = kept?.page === shownPage ? kept : fresh;

  const players = page.videos.map((url, place) =>
    videoPlayer(url, videoName(page, place), () => {
      draft.plays[place]++;
      update();
    }),
  );
  const fields = page.questions.map((question) => questionField(question, draft.values, page));
  const form = replyForm(next, ...fields, actions(submitButton("Next")));
  const watchHint = element("span");
  const watchText = `Watch ${players.length > 1 ? "each clip" : "the clip"} to the end first.`;

  function isMissed(question) {
    return question.options.length > 0 && !Object.hasOwn(draft.values, question.id);
  }

  function update() {
    const watched = !draft.plays.includes(0);
    if (watched) draft.unlockedAt ??= Date.now();
    watchHint.textContent = watched ? "" : watchText;
    page.questions.forEach((question, place) => {
      fields[place].disabled = !watched;
      if (!isMissed(question)) fields[place].classList.remove("missed");
    });
    if (!form.querySelector(".missed")) form.querySelector(".problem[role=status]")?.replaceChildren();
    remember("sessionStorage", "draft", draft);
  }

  // Next can always be pressed. If something is missing, it says what, and goes there.
  function next(form, status) {
    const unwatched = players[draft.plays.indexOf(0)];
    if (unwatched) {
      setStatus(status, watchText, "problem");
      unwatched.playButton.focus();
      return;
    }
    const missed = fields.filter((_, place) => isMissed(page.questions[place]));
    if (missed.length) {
      for (const field of missed) field.classList.add("missed");
      setStatus(status, `Please answer the marked question${missed.length > 1 ? "s" : ""}.`, "problem");
      missed[0].querySelector("input").focus({ preventScroll: true });
      missed[0].scrollIntoView({ block: "nearest" });
      return;
    }
    const plays = draft.plays.reduce((sum, count) => sum + count, 0);
    const responseSeconds = Math.max(Date.now() - draft.unlockedAt, 0) / 1000;
    submit({ step: page.step, values: draft.values, plays, response_s: responseSeconds }, form, status);
  }

  form.oninput = ({ target }) => {
    draft.values[target.name] = target.type === "radio" ? Number(target.value) : target.value;
    update();
  };
  const videos = element("div", { className: "videos" }, ...players.map((player) => player.root));
  videos.addEventListener("play", ({ target }) => pauseVideos(target), true);
  const turnHint = element("span", { className: "turn" }, "Turn your phone for a larger picture.");
  const hints = element("p", { className: "hint watch" }, watchHint, turnHint);
  update();
  return players.length ? layout(page, videos, hints, form) : layout(page, form);
}

/** The caption of a page's video. In a pair, it is the option that picks that clip. */
function videoName(page, place) {
  if (page.kind === "examples") return `Example ${place + 1}`;
  return page.videos.length > 1 ? page.questions.find(({ id }) => id === "humanness").options[place] : "";
}

function questionField({ id, text, options }, values, page) {
  const value = Object.hasOwn(values, id) ? values[id] : "";
  if (!options.length) {
    const box = { name: id, value, rows: 2, maxLength: page.most_characters, ariaLabel: text };
    const legend = element("legend", {}, text, element("small", {}, " (optional)"));
    return element("fieldset", {}, legend, element("textarea", box));
  }
  const choices = options.map((option, place) => {
    const radio = element("input", { type: "radio", name: id, value: place, checked: place === value });
    return element("label", {}, radio, element("span", {}, ...wholeWords(option)));
  });
  const reminder = element("span", { className: "reminder problem" }, " Choose an option.");
  const className = `options ${optionsLayout(options)}`;
  return element("fieldset", {}, element("legend", {}, text, reminder), element("div", { className }, ...choices));
}

/** Each word in a box of its own, so that no line ends at a word's hyphen. */
function wholeWords(text) {
  return text.split(/( +)/).map((part) => (part.trim() ? element("span", { className: "word" }, part) : part));
}

/** The layout in page.css that fits the options without breaking a word. */
function optionsLayout(options) {
  const longestWords = options.map((option) => Math.max(...option.split(/\s+/).map((word) => word.length)));
  // About how many letters wide the options are side by side, with their padding.
  const rowWidth = longestWords.reduce((sum, letters) => sum + letters + 2, 0);
  const letters = options.join("").length;
  if (options.length <= 7 && rowWidth <= 44 && letters <= 44) return "always-row";
  if (options.length <= 11 && rowWidth <= 72 && letters <= 24 * options.length) return "row";
  return options.every((option) => option.length <= 8) ? "grid" : "list";
}

// Small parts

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function button(text, onclick, className = "") {
  return element("button", { type: "button", onclick, className }, text);
}

function submitButton(text) {
  return element("button", { className: "primary" }, text);
}

function actions(...buttons) {
  return element("div", { className: "actions" }, ...buttons);
}

function pauseVideos(except = null) {
  for (const video of root.querySelectorAll("video")) {
    if (video !== except) video.pause();
  }
}

// A clip that plays in a hidden tab has not been watched.
document.addEventListener("visibilitychange", () => document.hidden && pauseVideos());

// A browser may forbid storage, and the survey then works without it.

function remember(storage, name, value) {
  try {
    window[storage].setItem(`vrena/${studyId}/${name}`, JSON.stringify(value));
  } catch {}
}

function recall(storage, name) {
  try {
    return JSON.parse(window[storage].getItem(`vrena/${studyId}/${name}`));
  } catch {
    return null;
  }
}
