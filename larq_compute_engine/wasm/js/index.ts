export { loadModel, type LoadOptions, type Model } from "./model.js";
export { init, LceError, memory, type MemoryInfo } from "./module.js";
export { conv2d, depthwiseConv2d, runOp, supportedOps } from "./ops.js";
export type {
  Activation,
  Conv2dOptions,
  ConvolutionOptions,
  OpOptions,
  Padding,
  Pair,
} from "./ops.js";
export type { Source } from "./source.js";
export { tensor, type DataType, type Tensor, type TensorInfo, type TypedArray } from "./tensor.js";
