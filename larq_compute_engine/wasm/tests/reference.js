// A convolution by its definition, in double precision.
import assert from "node:assert/strict";

import { assertClose, lce } from "./support.js";

const BOUNDS = {
  none: [-Infinity, Infinity],
  relu: [0, Infinity],
  relu6: [0, 6],
  relu_n1_to_1: [-1, 1],
};

function fitAxis(axis, size, taps, { strides = 1, dilations = 1, padding = "valid" }) {
  const [stride, dilation] = [strides[axis] ?? strides, dilations[axis] ?? dilations];
  const extent = (taps - 1) * dilation + 1;
  let [before, after] = Array.isArray(padding) ? padding[axis] : [0, 0];
  if (padding === "same") {
    const total = Math.max(0, (Math.ceil(size / stride) - 1) * stride + extent - size);
    [before, after] = [Math.floor(total / 2), Math.ceil(total / 2)];
  }
  const outputs = Math.floor((size + before + after - extent) / stride) + 1;
  const inside = (output) =>
    Array.from({ length: taps }, (_, tap) => [
      tap,
      output * stride + tap * dilation - before,
    ]).filter(([, position]) => position >= 0 && position < size);
  return Array.from({ length: outputs }, (_, output) => inside(output));
}

function convolve(input, filter, options, depthwise) {
  const [batch, height, width, channels] = input.shape;
  const [, kernelHeight, kernelWidth] = filter.shape;
  const [outputs, perGroup] = depthwise ? [filter.shape[3], 1] : [filter.shape[0], filter.shape[3]];
  const [x, w, bias] = [input.read(), filter.read(), options.bias?.read()];
  const [rows, columns] = [
    fitAxis(0, height, kernelHeight, options),
    fitAxis(1, width, kernelWidth, options),
  ];
  const [min, max] = BOUNDS[options.activation ?? "none"];

  function valueAt(image, row, column, o) {
    const first = Math.floor(o / (outputs / (channels / perGroup))) * perGroup;
    let sum = bias?.[o] ?? 0;
    for (const [ky, iy] of row) {
      for (const [kx, ix] of column) {
        const tap = ky * kernelWidth + kx;
        const weights = depthwise
          ? tap * outputs + o
          : (o * kernelHeight * kernelWidth + tap) * perGroup;
        const pixel = ((image * height + iy) * width + ix) * channels + first;
        for (let c = 0; c < perGroup; c++) sum += x[pixel + c] * w[weights + c];
      }
    }
    return Math.min(max, Math.max(min, sum));
  }

  const values = [];
  for (let image = 0; image < batch; image++) {
    for (const row of rows) {
      for (const column of columns) {
        for (let o = 0; o < outputs; o++) values.push(valueAt(image, row, column, o));
      }
    }
  }
  return {
    shape: [batch, rows.length, columns.length, outputs],
    values: Float32Array.from(values),
  };
}

export function checkConvolution(input, filter, options = {}, depthwise = false) {
  const output = (depthwise ? lce.depthwiseConv2d : lce.conv2d)(input, filter, options);
  const expected = convolve(input, filter, options, depthwise);
  try {
    assert.deepEqual(output.shape, expected.shape);
    assertClose(output.read(), expected.values);
  } catch (cause) {
    const setting = JSON.stringify({ input, filter, options, depthwise });
    throw new Error(`${cause.message} with ${setting}`, { cause });
  } finally {
    output.dispose();
  }
}
