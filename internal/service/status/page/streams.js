// Shows how to send to each stream, and how to add one.

/** @import {NewStream, Status, Stream} from "./api.js" */
import {post} from "./api.js";
import {byId, copyable, element, fill, find, fromTemplate, oneAtATime, setOptions, setText} from "./dom.js";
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

/** @param {string} name @param {NewStream} made */
function stepsFor(name, {secret, variable, yaml, grpc_yaml: forGRPC, first, base_url: url}) {
  const change = first
    ? "Merge this into the collector's config. From then on, every sender over HTTP needs a stream's secret."
    : "Add this stream to the list in the collector's config.";
  const grpc = "If the receiver also has the protocol grpc, add this under it. Otherwise gRPC needs no secret.";
  const steps = element("section", "");
  steps.append(
    element("h3", name),
    element("p", "1. Give the collector the secret. It is stored nowhere, and is gone when you leave this page."),
    copyable("the secret's variable", `export ${variable}=${secret}`),
    element("p", `2. ${change}`),
    copyable("the stream's YAML", yaml),
    ...(forGRPC ? [element("p", grpc), copyable("the setting for gRPC", forGRPC)] : []),
    element("p", "3. Restart the collector, and start the application with these variables."),
    copyable("the sender's variables", environment(url, secret)),
  );
  return steps;
}

/**
 * Each stream's steps stay, since its secret may be in use already, and cannot be had again.
 * @type {Map<string, HTMLElement>}
 */
const made = new Map();

async function makeStream() {
  const [project, source] = ["#project", "#source"].map((id) => find(document, id, HTMLInputElement).value.trim());
  const name = `${project}/${source}`;
  setText(byId("new-stream-error"), "");
  try {
    const steps = made.get(name) ?? stepsFor(name, await post("new-stream", {project, source}));
    made.set(name, steps);
    byId("new-stream-steps").prepend(steps);
  } catch (error) {
    setText(byId("new-stream-error"), describe(error));
  }
}

byId("new-stream").addEventListener("submit", (event) => {
  event.preventDefault();
  oneAtATime(byId("make-stream"), makeStream);
});
