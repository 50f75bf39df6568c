// Images as the network takes them: 28 × 28 values from 0 to 255, light on black.
export const SIDE = 28;

/** @param {string} url An .npy file of bytes. */
export async function fetchBytes(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url}: HTTP status ${response.status}`);
  const buffer = await response.arrayBuffer();
  return new Uint8Array(buffer, 10 + new DataView(buffer).getUint16(8, true));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {ArrayLike<number>} pixels
 */
export function draw(canvas, pixels) {
  const image = new ImageData(SIDE, SIDE);
  image.data.set(Array.from(pixels, (value) => [value, value, value, 255]).flat());
  canvas.width = canvas.height = SIDE;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/**
 * Shrinks a picture to fit, and measures each pixel's distance from the background's grey.
 *
 * @param {Blob} file
 */
export async function toPixels(file) {
  const bitmap = await createImageBitmap(file);
  const scale = SIDE / Math.max(bitmap.width, bitmap.height);
  const width = Math.max(1, Math.round(bitmap.width * scale));
  const height = Math.max(1, Math.round(bitmap.height * scale));
  const context = new OffscreenCanvas(width, height).getContext("2d");
  if (context === null) throw new Error("this browser cannot draw off screen");
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  const { data } = context.getImageData(0, 0, width, height);
  const greys = Array.from(
    { length: width * height },
    (_, i) => data.subarray(4 * i, 4 * i + 3).reduce((a, b) => a + b) / 3,
  );

  const border = greys.filter(
    (_, i) => i < width || i >= greys.length - width || (i + 1) % width < 2,
  );
  const background = border.sort((a, b) => a - b)[border.length >> 1] ?? 0;
  const distances = greys.map((grey) => Math.abs(grey - background));
  const gain = 255 / Math.max(1, ...distances);
  const pixels = new Float32Array(SIDE * SIDE);
  const corner = ((SIDE - height) >> 1) * SIDE + ((SIDE - width) >> 1);
  distances.forEach((distance, i) => {
    pixels[corner + Math.floor(i / width) * SIDE + (i % width)] = distance * gain;
  });
  return pixels;
}
