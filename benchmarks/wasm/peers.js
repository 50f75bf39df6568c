// Loads the peers, each on one thread, from the folder that NODE_PATH names.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

const load = createRequire(import.meta.url);

export async function loadTfjs() {
  const tf = load("@tensorflow/tfjs-core");
  load("@tensorflow/tfjs-backend-wasm");
  tf.env().set("WASM_HAS_MULTITHREAD_SUPPORT", false);
  if (!(await tf.setBackend("wasm")) || !tf.env().getBool("WASM_HAS_SIMD_SUPPORT")) {
    throw new Error("tfjs-backend-wasm did not start with SIMD");
  }
  return tf;
}

/** LiteRT.js expects a browser, so this stands in for a worker's globals while it loads. */
export async function loadLiteRt() {
  const folder = join(process.env.NODE_PATH ?? "", "@litertjs/core");
  const importScripts = (/** @type {string} */ path) => {
    const source = `${readFileSync(path, "utf8")}; globalThis.ModuleFactory = ModuleFactory;`;
    new Function("require", "__filename", "__dirname", source)(load, path, dirname(path));
    Object.assign(globalThis, { Module: { print() {}, printErr() {} } });
  };
  Object.assign(globalThis, { self: globalThis, importScripts });
  const { warn } = console;
  console.warn = () => {}; // It finds no WebGPU.
  const litert = await import(pathToFileURL(join(folder, "dist/index.js")).href);
  await litert.loadLiteRt(join(folder, "wasm/"));
  console.warn = warn;
  for (const name of ["self", "importScripts"]) Reflect.deleteProperty(globalThis, name);
  return litert;
}
