/** Bytes, or where to get them. Under Node, a string that is not a URL is a file's path. */
export type Source = ArrayBuffer | ArrayBufferView | Blob | Response | URL | string;

interface FileSystem {
  readFile(path: string | URL): Promise<Uint8Array>;
}

export async function readBytes(source: Source): Promise<Uint8Array> {
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  }
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (typeof source === "string" || source instanceof URL) return readLocation(source);
  if (source instanceof Response && !source.ok) {
    throw new Error(`cannot fetch ${source.url}: HTTP status ${source.status}`);
  }
  if (source instanceof Response || source instanceof Blob) {
    return new Uint8Array(await source.arrayBuffer());
  }
  throw new TypeError(`expected bytes, a Blob, a Response or a URL, but got ${kindOf(source)}`);
}

/** "Float64Array" or "Undefined", for messages. It also knows arrays from another realm. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

async function readLocation(location: string | URL): Promise<Uint8Array> {
  const text = String(location);
  const host = globalThis as { process?: { versions?: { node?: string } } };
  if (host.process?.versions?.node !== undefined && !/^(https?|data|blob):/i.test(text)) {
    // A variable keeps bundlers from looking for the module.
    const name = "node:fs/promises";
    const files = (await import(/* webpackIgnore: true */ /* @vite-ignore */ name)) as FileSystem;
    return files.readFile(/^file:/i.test(text) ? new URL(text) : text);
  }
  const response = await fetch(location).catch((cause: unknown) => {
    throw new Error(`cannot fetch ${text}: ${String(cause)}`, { cause });
  });
  return readBytes(response);
}
