// Addresses. All that decides what is on the screen is in the fragment: `#/runs/ID?attempt=2&tab=claims`.

/** @typedef {Record<string, string | number | null | undefined>} Choices */

export function place(hash = location.hash) {
  const [path, ...query] = hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean).map(decoded), choices: new URLSearchParams(query.join("?")) };
}

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @param {string[]} path @param {Choices} choices */
export function address(path, choices = {}) {
  const made = Object.entries(choices).flatMap(([name, value]) => (value || value === 0 ? [[name, `${value}`]] : []));
  const query = new URLSearchParams(made).toString();
  return `#/${path.map(encodeURIComponent).join("/")}${query && `?${query}`}`;
}

/** This address with some choices changed. @param {Choices} changes */
export function addressWith(changes) {
  const { path, choices } = place();
  return address(path, { ...Object.fromEntries(choices), ...changes });
}

/** @param {string} name */
export const choice = (name) => place().choices.get(name);

/** Puts a choice that is already on the screen into the address. @param {Choices} changes */
export const remember = (changes) => history.replaceState(null, "", addressWith(changes));
