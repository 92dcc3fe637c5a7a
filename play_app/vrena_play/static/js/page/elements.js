// Finding and making elements. Text goes in as text, so a pseudonym can never become markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

let noticeTimer;

/** `news` goes away by itself. A `problem`, or a `lasting` notice, stays until the next button is clicked. */
export function notify(text, kind = "news") {
  Object.assign(byId("notice"), { textContent: text, className: kind, hidden: false });
  clearTimeout(noticeTimer);
  if (kind === "news") noticeTimer = setTimeout(hideNotice, 3000);
}

export function hideNotice() {
  byId("notice").hidden = true;
}

/** A click handler that shows its button as busy while it works, and its error if it fails. */
export function onClick(button, act) {
  button.addEventListener("click", async () => {
    if (button.ariaBusy) return;
    hideNotice();
    button.ariaBusy = "true";
    try {
      await act();
    } catch (error) {
      notify(error.message, "problem");
    } finally {
      button.ariaBusy = null;
    }
  });
  return button;
}
