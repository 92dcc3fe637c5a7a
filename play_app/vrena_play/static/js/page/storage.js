// The browser's storage. It can be forbidden, full or damaged, and the game works without it.

function store(storage) {
  const attempt = (act) => {
    try {
      return act();
    } catch {
      return null;
    }
  };
  return {
    get: (name) => attempt(() => JSON.parse(storage().getItem(`vrena-${name}`))),
    set: (name, value) => attempt(() => storage().setItem(`vrena-${name}`, JSON.stringify(value))),
    remove: (name) => attempt(() => storage().removeItem(`vrena-${name}`)),
  };
}

/** Lasts from one visit to the next. Nothing about a person goes here, since computers are shared. */
export const browserStore = store(() => localStorage);
/** Outlasts a reload, and ends with the tab. */
export const tabStore = store(() => sessionStorage);
