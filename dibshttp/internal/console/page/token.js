// The user's token. It lasts as long as one of their tabs is open.

// One origin may have several services.
const key = `dibs token ${location.pathname}`;

/** @returns {string | null} */
export const token = () => sessionStorage.getItem(key);

/** @param {string | null} value */
export function setToken(value) {
  if (value === null) sessionStorage.removeItem(key);
  else sessionStorage.setItem(key, value);
}

/**
 * Escapes what it finds, since fetch throws on some characters in a header. A real token has none of them.
 * @param {string} pasted a token alone, after "Bearer", or in a link
 * @returns {string}
 */
export const tokenIn = (pasted) => encodeURIComponent(pasted.trim().replace(/^Bearer +|^.*[#&]token=|&.*/gi, ""));

// A new tab starts with an empty sessionStorage, so it asks the others.
const otherTabs = new BroadcastChannel(key);

export function askOtherTabs() {
  otherTabs.postMessage({ wanted: true });
}

/** Without this, a reload after signing out would get the token back from another tab. */
export function signOutOtherTabs() {
  otherTabs.postMessage({ signedOut: token() });
}

/** @param {{offered: (token: string) => void, signedOut: () => void}} on */
export function hearOtherTabs(on) {
  otherTabs.onmessage = ({ data }) => {
    if (data.offered) on.offered(data.offered);
    else if (token() === null) return;
    else if (data.wanted) otherTabs.postMessage({ offered: token() });
    else if (data.signedOut === token()) on.signedOut();
  };
}
