import assert from "node:assert/strict";
import { test } from "node:test";

import { checkConvolution } from "./reference.js";
import { dispose, lce, Random } from "./support.js";

const random = new Random(1);

for (const depthwise of [false, true]) {
  test(`random ${depthwise ? "depthwise " : ""}convolutions match the reference`, () => {
    for (let i = 0; i < 400; i++) {
      const pair = (low, high) => [random.between(low, high), random.between(low, high)];
      const [kernel, dilations] = [random.pick([1, 1], [3, 3], pair(1, 6), pair(1, 6)), pair(1, 2)];
      const padding = random.pick("same", "valid", [pair(0, 3), pair(0, 3)]);
      const groups = random.pick(1, 1, 2, 3, 9);
      const inputs = depthwise ? 1 : random.between(1, 6);
      const outputs = groups * random.pick(1, random.between(1, depthwise ? 3 : 11));
      const filter = depthwise
        ? random.tensor(1, ...kernel, outputs)
        : random.tensor(outputs, ...kernel, inputs);
      const bias = random.pick(true, false) ? random.tensor(outputs) : undefined;
      const activation = random.pick("none", "relu", "relu6", "relu_n1_to_1");
      const options = { bias, strides: random.pick(1, pair(1, 4)), dilations, padding, activation };
      // Later sizes meet the operator of the first.
      for (let size = 0; size < 3; size++) {
        const image = kernel.map(
          (taps, axis) =>
            (padding === "same" ? 0 : (taps - 1) * dilations[axis]) + random.between(1, 7),
        );
        const input = random.tensor(random.between(1, 2), ...image, groups * inputs);
        checkConvolution(input, filter, options, depthwise);
        input.dispose();
      }
      dispose(filter, bias);
    }
  });
}

test("kernel 2x1 with strides 5x2 and SAME", () => {
  const filter = random.tensor(3, 2, 1, 2);
  for (let height = 1; height <= 12; height++) {
    for (let width = 1; width <= 5; width++) {
      checkConvolution(random.tensor(1, height, width, 2), filter, {
        strides: [5, 2],
        padding: "same",
      });
    }
  }
});

test("depthwise 1xN with stride 2 and SAME on a 4x4 input", () => {
  for (let taps = 1; taps <= 5; taps++) {
    for (const multiplier of [1, 2]) {
      const filter = random.tensor(1, 1, taps, 3 * multiplier);
      checkConvolution(random.tensor(1, 4, 4, 3), filter, { strides: 2, padding: "same" }, true);
    }
  }
});

test("a VALID kernel wider than the input is a shape error", () => {
  assert.throws(() => lce.conv2d(random.tensor(1, 4, 3, 2), random.tensor(1, 1, 4, 2)), {
    name: "LceError",
    message: "CONV_2D: with VALID padding the filter's width of 4 exceeds the input's 3",
  });
});

test("bad options are refused by name", () => {
  const [input, filter] = [random.tensor(1, 4, 4, 4), random.tensor(2, 3, 3, 2)];
  for (const [options, message] of [
    [{ strides: 0 }, /stride in height is 0/],
    [{ strides: 1.5 }, /strides is 1.5/],
    [{ dilations: [1, 1, 1] }, /dilations is \[1,1,1\]/],
    [{ padding: "full" }, /padding is "full"/],
    [
      {
        padding: [
          [0, -1],
          [0, 0],
        ],
      },
      /padding is -1/,
    ],
    [{ activation: "gelu" }, /activation is "gelu"/],
    [{ groups: 4 }, /do not make 4 groups/],
    [{ stride: 2 }, /no option stride/],
    [{ bias: new Float32Array(2) }, /input 2 must be a Tensor, not Float32Array/],
    [{ bias: lce.tensor(new Int8Array(2)) }, /input 2 cannot be int8 in the wasm backend/],
  ]) {
    assert.throws(() => lce.conv2d(input, filter, options), { message });
  }
  checkConvolution(input, filter, { groups: 2 });
});
