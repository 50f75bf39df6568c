import { currentModule, init, LceError, type Module } from "./module.js";
import { kindOf, readBytes, type Source } from "./source.js";
import {
  describeTensor,
  encodeShapes,
  readTensor,
  writeTensor,
  type TensorInfo,
  type TypedArray,
} from "./tensor.js";

export interface LoadOptions {
  /** The code for binary layers. The default is the fastest; the others give the same results. */
  kernel?: "simd128" | "portable" | "reference";
}

/** A loaded .tflite model. Nothing frees it but `dispose`. */
export class Model {
  readonly #id: number;
  readonly #inputIds: number[];
  readonly #outputIds: number[];
  #inputs: readonly TensorInfo[] = [];
  #outputs: readonly TensorInfo[] = [];
  #disposed = false;

  /** Not for users: call `loadModel`. */
  constructor(id: number) {
    this.#id = id;
    this.#inputIds = this.#tensorIds(false);
    this.#outputIds = this.#tensorIds(true);
    this.#describe();
  }

  get inputs(): readonly TensorInfo[] {
    return this.#inputs;
  }

  get outputs(): readonly TensorInfo[] {
    return this.#outputs;
  }

  /** What a run does, in order. Fused ops share a step, such as "LceBconv2d+ADD+LceQuantize". */
  get steps(): string[] {
    const module = this.#module();
    return module.lines(module.exports.lce_model_steps(this.#id));
  }

  /** Takes an array for each input, and gives a new one for each output. It runs on this thread. */
  // eslint-disable-next-line @typescript-eslint/require-await -- so that errors are rejections
  async run(inputs: readonly TypedArray[]): Promise<TypedArray[]> {
    const module = this.#module();
    this.#checkOneForEachInput(inputs, "typed arrays");
    this.#inputIds.forEach((id, i) => {
      writeTensor(id, inputs[i] as TypedArray, `input ${i}`);
    });
    module.check(module.exports.lce_model_run(this.#id));
    return this.#outputIds.map(readTensor);
  }

  /** Gives each input a new shape, such as a larger batch. If that fails, nothing changes. */
  resize(shapes: readonly (readonly number[])[]): void {
    const module = this.#module();
    this.#checkOneForEachInput(shapes, "shapes");
    module.withCopies((copy) =>
      module.check(module.exports.lce_model_resize(this.#id, copy(encodeShapes(shapes)))),
    );
    this.#describe();
  }

  /** Frees the model's tensors and operators. A second call does nothing. */
  dispose(): void {
    currentModule().exports.lce_model_dispose(this.#id);
    this.#disposed = true;
  }

  #module(): Module {
    if (this.#disposed) throw new LceError("the model has been disposed of");
    return currentModule();
  }

  #tensorIds(outputs: boolean): number[] {
    const ids: number[] = [];
    for (;;) {
      const id = this.#module().exports.lce_model_tensor(this.#id, Number(outputs), ids.length);
      if (id === 0) return ids;
      ids.push(id);
    }
  }

  #describe(): void {
    this.#inputs = Object.freeze(this.#inputIds.map(describeTensor));
    this.#outputs = Object.freeze(this.#outputIds.map(describeTensor));
  }

  #checkOneForEachInput(list: readonly unknown[], things: string): void {
    if (kindOf(list) === "Array" && list.length === this.#inputIds.length) return;
    const given = kindOf(list) === "Array" ? `an array of ${list.length}` : kindOf(list);
    throw new TypeError(
      `the model takes an array of ${things}, ${this.#inputIds.length} in all, but got ${given}`,
    );
  }
}

/** Loads a .tflite model. One with ops or types that cannot run is refused, with all of them named. */
export async function loadModel(source: Source, options: LoadOptions = {}): Promise<Model> {
  const [bytes] = await Promise.all([readBytes(source), init()]);
  const module = currentModule();
  return new Model(
    module.withCopies((copy) =>
      module.check(
        module.exports.lce_model_load(copy(bytes), bytes.length, copy(options.kernel ?? "")),
      ),
    ),
  );
}
