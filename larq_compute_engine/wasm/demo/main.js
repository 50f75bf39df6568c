import { loadModel } from "larq-compute-engine";

import { benchmark, time } from "./benchmark.js";
import { draw, fetchBytes, SIDE, toPixels } from "./images.js";

const CLASSES = "T-shirt,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot".split(
  ",",
);
const SAMPLES_SHOWN = 18;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {number} value */
const milliseconds = (value) => `${value.toFixed(value < 10 ? 2 : 1)} ms`;

/** @param {(string | Node)[]} cells */
function tableRow(cells) {
  const row = document.createElement("tr");
  for (const cell of cells) row.insertCell().append(cell);
  return row;
}

let queue = Promise.resolve();

/**
 * Runs tasks one at a time, so that none disturbs another's timing, and shows their errors.
 *
 * @param {string} subject
 * @param {() => Promise<void>} task
 */
function attempt(subject, task) {
  queue = queue.then(async () => {
    element("error").hidden = true;
    try {
      await task();
    } catch (error) {
      element("error").textContent =
        `${subject}: ${error instanceof Error ? error.message : String(error)}`;
      element("error").hidden = false;
    }
  });
}

const example = loadModel("model.tflite");

/**
 * @param {Float32Array} pixels
 * @param {string} caption
 */
async function classify(pixels, caption) {
  const model = await example;
  const scores = Array.from((await model.run([pixels]))[0] ?? []);
  const { median } = await time(model, [pixels], 60);
  draw(/** @type {HTMLCanvasElement} */ (element("input")), pixels);
  element("prediction").textContent = CLASSES[scores.indexOf(Math.max(...scores))] ?? "";
  element("caption").textContent = caption;
  element("latency").textContent = `${milliseconds(median)} a run`;
  const rows = scores.map((value, i) => {
    const meter = Object.assign(document.createElement("meter"), { value });
    return tableRow([CLASSES[i] ?? "", meter, `${(100 * value).toFixed(1)}%`]);
  });
  element("scores").replaceChildren(...rows);
}

async function offerSamples() {
  const [images, labels] = await Promise.all([fetchBytes("images.npy"), fetchBytes("labels.npy")]);
  let next = 0;
  const nextButton = () => {
    const index = next++ % labels.length;
    const pixels = Float32Array.from(images.subarray(index * SIDE ** 2, (index + 1) * SIDE ** 2));
    const button = document.createElement("button");
    button.title = `Labelled ${CLASSES[labels[index] ?? 0] ?? ""}`;
    button.onclick = () => attempt("The example", () => classify(pixels, button.title));
    draw(button.appendChild(document.createElement("canvas")), pixels);
    return button;
  };
  element("more").onclick = () => {
    const buttons = Array.from({ length: SAMPLES_SHOWN }, nextButton);
    element("samples").replaceChildren(...buttons);
    buttons[0]?.click();
  };
  element("more").click();
}

/** @param {File} file */
async function showBenchmark(file) {
  const hint = element("progress").textContent;
  element("progress").textContent = `Timing ${file.name}…`;
  try {
    const { inputs, load, first, median, fastest, runs } = await benchmark(file);
    const shapes = inputs.map(({ type, shape }) => `${type} ${shape.join("×")}`).join(", ");
    const times = [load, first, median, fastest].map(milliseconds);
    element("results").append(tableRow([file.name, shapes, ...times, String(runs)]));
    element("benchmarks").hidden = false;
  } finally {
    element("progress").textContent = hint;
  }
}

/** @param {FileList | null | undefined} files */
function open(files) {
  for (const file of Array.from(files ?? [])) {
    attempt(file.name, async () =>
      file.type.startsWith("image/")
        ? classify(await toPixels(file), file.name)
        : showBenchmark(file),
    );
  }
}

document.querySelectorAll("input").forEach((input) => {
  input.onchange = () => {
    open(input.files);
    input.value = ""; // So that the same file can be chosen again.
  };
});
document.ondragover =
  document.ondragleave =
  document.ondrop =
    (event) => {
      event.preventDefault();
      document.body.classList.toggle("dragging", event.type === "dragover");
      if (event.type === "drop") open(event.dataTransfer?.files);
    };
attempt("The samples", offerSamples);
