// Shows how to send to each stream, and how to add one.

/** @import {NewStream, Status, Stream} from "./api.js" */
import {post} from "./api.js";
import {byId, copyable, element, fill, find, fromTemplate, oneAtATime, setOptions} from "./dom.js";
import {describe} from "./words.js";

/** @param {string} url @param {string} secret */
function environment(url, secret) {
  const lines = [`OTEL_EXPORTER_OTLP_ENDPOINT="${url}"`, 'OTEL_EXPORTER_OTLP_PROTOCOL="http/protobuf"'];
  if (secret) lines.push(`OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20${secret}"`);
  return lines.map((line) => `export ${line}`).join("\n");
}

/** @param {string} url @param {string} secret */
function exporter(url, secret) {
  const headers = secret ? `\n    headers:\n      Authorization: Bearer ${secret}` : "";
  return `exporters:\n  otlp_http/lakehouse:\n    endpoint: ${url}${headers}`;
}

/** @param {string} name @param {string} url @param {string} secret */
function streamCard(name, url, secret) {
  const card = fromTemplate("stream-card");
  fill(card, {
    name,
    hint: secret ? `Put the stream's secret in place of ${secret}. This page never shows it.`
      : "A stream gives each application a URL and a secret of its own.",
  });
  find(card, "h3", HTMLElement).after(copyable("the endpoint", url));
  const [forSDKs, forCollectors] = card.querySelectorAll("details");
  forSDKs.append(copyable("the environment variables", environment(url, secret)));
  forCollectors.append(copyable("the exporter", exporter(url, secret)));
  return card;
}

/** @param {Stream[]} streams @param {Status} status */
export function showStreams(streams, status) {
  const names = streams.map((stream) => `${stream.project}/${stream.source}`);
  const cards = streams.map((stream, i) => streamCard(names[i], stream.base_url, "<secret>"));
  byId("streams").replaceChildren(...(cards.length ? cards : [streamCard("OTLP over HTTP", status.public_url, "")]));
  const options = [new Option("any", ""), ...names.map((name) => new Option(name))];
  setOptions(find(document, "#stream", HTMLSelectElement), options);
}

/** @param {NewStream} made */
function stepsFor({secret, variable, yaml, first, base_url: url}) {
  const warning = first ? "From then on, every sender needs a stream's secret." : "Keep the streams that it has.";
  return [
    element("p", "1. Give the collector the secret. It is shown only now, and is stored nowhere."),
    copyable("the secret's variable", `export ${variable}=${secret}`),
    element("p", `2. Merge this into the collector's config, and restart the collector. ${warning}`),
    copyable("the stream's YAML", yaml),
    element("p", "3. Start the application with these variables."),
    copyable("the sender's variables", environment(url, secret)),
  ];
}

async function makeStream() {
  const [project, source] = ["#project", "#source"].map((id) => find(document, id, HTMLInputElement).value);
  try {
    byId("new-stream-steps").replaceChildren(...stepsFor(await post("new-stream", {project, source})));
  } catch (error) {
    byId("new-stream-steps").replaceChildren(element("p", describe(error), "error"));
  }
}

byId("new-stream").addEventListener("submit", (event) => {
  event.preventDefault();
  oneAtATime(byId("make-stream"), makeStream);
});
