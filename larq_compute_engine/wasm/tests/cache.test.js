import assert from "node:assert/strict";
import { afterEach, beforeEach, test } from "node:test";

import { checkConvolution } from "./reference.js";
import { checkCase, dispose, fixture, fixtures, footprint, lce, Random } from "./support.js";

const random = new Random(2);
const operators = () => lce.memory().operators;
let input, filter, bias;

beforeEach(() => {
  [input, filter, bias] = [random.tensor(1, 6, 6, 3), random.tensor(4, 3, 3, 3), random.tensor(4)];
});

afterEach(() => {
  dispose(input, filter, bias);
  assert.equal(operators(), 0);
});

test("the same arguments reuse an operator", () => {
  checkConvolution(input, filter, { bias });
  checkConvolution(input, filter, { bias });
  assert.equal(operators(), 1);
});

test("one filter has an operator for each set of arguments", () => {
  const all = [
    {},
    { bias },
    { strides: 2 },
    { dilations: 2 },
    { padding: "same" },
    { activation: "relu" },
  ];
  for (const options of [...all, ...all]) checkConvolution(input, filter, options);
  assert.equal(operators(), all.length);
  filter.dispose();
  assert.equal(operators(), 0);
});

test("with SAME padding, a new input size reuses the operator", () => {
  for (const shape of [
    [1, 6, 6],
    [1, 7, 9],
    [3, 2, 1],
    [1, 6, 6],
  ]) {
    input.dispose();
    input = random.tensor(...shape, 3);
    checkConvolution(input, filter, { bias, padding: "same", strides: 2 });
    assert.equal(operators(), 1);
  }
});

test("disposing of a bias destroys its operators on every filter, and no others", () => {
  const other = random.tensor(4, 1, 1, 3);
  for (const weights of [filter, other]) {
    for (const options of [{}, { bias }, { bias, strides: 2 }])
      checkConvolution(input, weights, options);
  }
  assert.equal(operators(), 6);
  bias.dispose();
  assert.equal(operators(), 2);
  assert.throws(
    () => lce.conv2d(input, filter, { bias }),
    /CONV_2D: tensor \d+ has been disposed of/,
  );
  other.dispose();
  assert.equal(operators(), 1);
});

test("a bias that outlives its filters keeps no record of them", () => {
  const useAnother = () => {
    const other = random.tensor(4, 1, 1, 3);
    dispose(lce.conv2d(input, other, { bias }), other);
  };
  useAnother();
  const before = footprint();
  for (let i = 0; i < 500; i++) useAnother();
  assertFlat(before);
});

test("writing to a filter or a bias destroys its operators; writing to the input does not", () => {
  for (const [changed, left] of [
    [filter, 0],
    [bias, 0],
    [input, 1],
  ]) {
    checkConvolution(input, filter, { bias });
    changed.write(changed.read().map((value) => value + 1));
    assert.equal(operators(), left);
    checkConvolution(input, filter, { bias });
  }
});

test("a failed creation is an error each time, and leaves nothing behind", () => {
  checkConvolution(input, filter);
  const before = footprint();
  for (let i = 0; i < 2; i++) {
    assert.throws(() => lce.conv2d(input, filter, { activation: { min: 2, max: 1 } }), {
      name: "LceError",
      message: /^CONV_2D: XNNPACK could not create its operator: .*\[2, 1\]/,
    });
    assert.deepEqual(footprint(), before);
  }
  checkConvolution(input, filter);
});

// The allocator hands a block out whole if what would be left is tiny, so totals wobble a little.
function assertFlat(before) {
  const { allocatedBytes, ...counts } = footprint();
  assert.deepEqual({ ...counts, allocatedBytes: before.allocatedBytes }, before);
  assert.ok(
    allocatedBytes - before.allocatedBytes < 512,
    `${before.allocatedBytes} bytes became ${allocatedBytes}`,
  );
}

test("10,000 convolutions of changing shapes leave memory flat", () => {
  const run = (...shape) => {
    const image = random.tensor(...shape, 3);
    dispose(lce.conv2d(image, filter, { bias, padding: "same" }), image);
  };
  run(2, 16, 16);
  const [before, { reservedBytes }] = [footprint(), lce.memory()];
  for (let i = 0; i < 10000; i++)
    run(random.between(1, 2), random.between(1, 16), random.between(1, 16));
  run(2, 16, 16);
  assertFlat(before);
  assert.equal(lce.memory().reservedBytes, reservedBytes);
});

test("10,000 runs of a model with changing shapes leave memory flat", async () => {
  const model = await lce.loadModel(fixture("layers", "weights_only").model);
  const binary = await lce.loadModel(fixture("layers", "residual").model);
  const run = async (target, ...sizes) => {
    const channels = target.inputs[0].shape[3];
    target.resize([[...sizes, channels]]);
    await target.run([new Float32Array(sizes.reduce((a, b) => a * b, channels))]);
  };
  const settle = () => Promise.all([run(model, 1, 8, 8), run(binary, 1, 8, 8)]);
  await settle();
  const before = footprint();
  for (let i = 0; i < 10000; i++) {
    await run(
      i % 2 ? model : binary,
      random.between(1, 2),
      random.between(3, 8),
      random.between(3, 8),
    );
  }
  await settle();
  assertFlat(before);
  dispose(model, binary);
});

test("200 loads and disposals leave memory flat", async () => {
  const cases = fixtures("builtins").concat(fixture("layers", "residual"));
  await checkCase(cases.at(-1));
  const before = footprint();
  for (let i = 0; i < 200; i++) await checkCase(i % 2 ? cases.at(-1) : random.pick(...cases));
  await checkCase(cases.at(-1));
  assertFlat(before);
});
