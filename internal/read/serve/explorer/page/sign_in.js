// Asks for a token, or for a user and a password.
import {Refusal, ask, setSecret} from "./api.js";
import {make} from "./dom.js";
import {card, remark} from "./panel.js";
import {describe} from "./words.js";

/** A header takes bytes, which a string stands for one by one. @param {string} text */
const bytesOf = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/** @param {() => void} signedIn */
export function signInView(signedIn) {
  const secret = make("input", {id: "secret", type: "password", required: true, autocomplete: "current-password"});
  const user = make("input", {autocomplete: "username", autocapitalize: "off"});
  const fault = make("p", {className: "error", role: "alert"});
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const [name, given] = [user.value.trim(), secret.value.trim()];
    setSecret(name ? `Basic ${btoa(bytesOf(`${name}:${given}`))}` : `Bearer ${bytesOf(given)}`);
    try {
      await ask("reader", {});
      signedIn();
    } catch (error) {
      setSecret(null);
      const isWrong = error instanceof Refusal && error.status === 401;
      fault.textContent = isWrong ? "The server does not know that. Check it, and try again." : describe(error);
    }
  }
  return [
    make(
      "form",
      {className: "sign-in", onsubmit},
      card(
        "Sign in",
        make("label", {className: "field"}, "Token or password", secret),
        make("label", {className: "field"}, "User, if you have a password", user),
        fault,
        make("button", {className: "primary"}, "Sign in"),
        remark("Whoever runs this server gives them out. Yours is kept until you close this tab."),
      ),
    ),
  ];
}
